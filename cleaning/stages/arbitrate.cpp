// ARBITRATE: where several places claim one thing at one time, the highest score keeps it.
#include <fmt/format.h>

#include "cleaning/stages/stages.h"
#include "engine/base/text.h"
#include "engine/exec/sensor_states.h"
#include "engine/expr/evaluator.h"
#include "engine/ops/ops.h"

namespace decant {
namespace {

// Rows come in order of time, then key, and those of one timestamp in one batch.
class Arbitrate final : public Operator {
public:
    struct Spec {
        Schema schema;
        size_t place;
        std::vector<size_t> thing;
        Expr score;
    };
    static constexpr std::string_view quality_rule =
        "the winner keeps its quality; neither a loser nor a thing that has moved is missed";
    static FrameId state_id(const Spec& spec) { return {"arbitrate", 1, fingerprint_of(spec.place, spec.thing)}; }

    Arbitrate(const Spec& spec, const OperatorContext& context)
        : spec_(spec),
          score_(spec.score, context.level),
          things_(thing_keys_.table(), context.forget_after),
          out_(spec.schema, context.keys) {}

    void push(Batch& batch) override {
        thing_keys_.follow(batch.keys);
        const std::vector<double>& scores = score_.evaluate(batch).reals;
        for (size_t begin = 0, end = 0; begin < batch.size(); begin = end) {
            for (; end < batch.size() && batch.times[end] == batch.times[begin]; ++end)
                if (batch.kept(end)) claim(batch, scores, end);
            out_.append(batch, begin, end);
            for (const SensorId thing : claimed_) award(batch, things_[thing]);
            claimed_.clear();
        }
        emit(out_);
    }

    void advance(const Progress& progress) override {
        things_.sweep(progress);
        for (SensorId id = 0; progress.sweep && id < things_.id_bound(); ++id)
            if (things_[id].owner != no_sensor) out_.keys->keep(things_[id].owner);
        next().advance(progress);
        if (progress.sweep) thing_keys_.sweep();
    }

    void persist(Archive& archive) override { archive(1, thing_keys_, 2, things_); }

private:
    static constexpr uint32_t no_row = UINT32_MAX;
    struct Thing {
        SensorId owner = no_sensor;
        uint32_t leader = no_row;  // The best claim so far, while a timestamp is being judged.
        uint32_t owner_claims = 0;

        void persist(Archive& archive) { archive(1, owner, 2, leader, 3, owner_claims); }
    };

    void claim(Batch& batch, const std::vector<double>& scores, size_t row) {
        const SensorId id = thing_keys_.project(batch.sensors[row], spec_.thing);
        check(id != no_sensor, "there are no more things than sensors");
        Thing& thing = things_.hear(id);
        if (batch.sensors[row] == thing.owner) thing.owner_claims = 1;
        size_t loser = row;
        if (thing.leader == no_row) {
            claimed_.push_back(id);
            thing.leader = static_cast<uint32_t>(row);
            return;
        }
        if (beats(batch, scores, row, thing)) loser = std::exchange(thing.leader, static_cast<uint32_t>(row));
        batch.states[loser] = RowState::unwanted;
    }

    [[nodiscard]] bool beats(const Batch& batch, const std::vector<double>& scores, size_t row,
                             const Thing& thing) const {
        const auto score_of = [&](size_t at) { return is_null(scores[at]) ? -unknown : scores[at]; };
        if (score_of(row) != score_of(thing.leader)) return score_of(row) > score_of(thing.leader);
        const auto place_of = [&](SensorId sensor) { return batch.keys->part(sensor, spec_.place); };
        const std::string_view challenger = place_of(batch.sensors[row]);
        const std::string_view leader = place_of(batch.sensors[thing.leader]);
        if (thing.owner != no_sensor && leader == place_of(thing.owner)) return false;
        return challenger < leader || (thing.owner != no_sensor && challenger == place_of(thing.owner));
    }

    void award(const Batch& batch, Thing& thing) {
        const size_t row = thing.leader;
        // An unwanted row tells a later MERGE not to miss the thing at its old place.
        if (thing.owner != no_sensor && thing.owner_claims == 0) {
            out_.append(batch, row, row + 1);
            out_.sensors.back() = thing.owner;
            out_.states.back() = RowState::unwanted;
        }
        thing = {.owner = batch.sensors[row]};
    }

    const Spec& spec_;
    Evaluator score_;
    KeyMapper thing_keys_;
    SensorStates<Thing> things_;

    Batch out_;
    std::vector<SensorId> claimed_;
};

}  // namespace

Status add_arbitrate(Plan& plan, const ArbitrateRequest& request) {
    for (const NamedColumn& column : {request.place, request.thing})
        if (column.column.kind != ColumnRef::Kind::key)
            return Error{"type_mismatch", "ARBITRATE needs keys, and " + quote(column.name) + " is not one",
                         "declare it as KEY", column.span};
    if (request.place.column.index == request.thing.column.index)
        return Error{"type_mismatch", "the place and the thing must be different keys", "", request.thing.span};
    DECANT_LET(score, make_real(request.score.expr).at(request.score.span));

    add_reorder(plan, Ordering::across_sensors);
    const Schema& schema = plan.output.schema;
    plan.add<Arbitrate>(
        "arbitrate", fmt::format("{} FOR {} BY {}", request.place.name, request.thing.name, request.score.text),
        {schema, request.place.column.index, {request.thing.column.index}, score}, {Effect::Kind::select});
    plan.cross_all_keys_but({schema.keys[request.thing.column.index]});
    return Ok{};
}

}  // namespace decant
