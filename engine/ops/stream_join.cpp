// JOIN with a stream, a query or a pipeline: adds the other's newest row that is not later than this one.
#include <fmt/format.h>

#include "engine/base/collect.h"
#include "engine/base/text.h"
#include "engine/exec/operator.h"
#include "engine/ops/ops.h"
#include "engine/ops/partners.h"

namespace decant {
namespace {

// Both sides come in order. A row waits until the other side's time has passed it, so the result does not depend on
// which side is ahead.
class StreamJoin final : public Operator {
public:
    struct Spec {
        Schema input;
        Schema output;
        PartnerSpec partners;
        Duration patience;  // How long to wait for a live stream that lags or has not begun; 0 for no limit.
    };
    static constexpr std::string_view quality_rule =
        "each column keeps its own; an added value is less sure the older it is, and its copies share their error";
    static FrameId state_id(const Spec& spec) {
        return {"stream_join", 1, fingerprint_of(spec.input.fingerprint(), spec.partners.schema.fingerprint())};
    }

    StreamJoin(const Spec& spec, const OperatorContext& context)
        : spec_(spec),
          rejects_(context.rejects),
          partners_(spec.partners, context.level),
          waiting_(spec.input, context.keys),
          out_(spec.output, context.keys) {}

    void push(Batch& batch) override {
        const size_t room = limits::stored_rows - std::min(limits::stored_rows, waiting_.size() - next_);
        for (size_t row = room; row < batch.size(); ++row) lose_row(rejects_, spec_.input, batch, row, "stored_rows");
        waiting_.append(batch, 0, std::min(room, batch.size()));
        release(other_is_known_before());
    }

    void advance(const Progress& progress) override {
        if (progress.watermark < own_.watermark) release(max_time);
        own_ = progress;
        // At the end of all input, the other side's last windows are worth waiting for.
        own_.flush = progress.flush && (!progress.last || other_.last);
        announce();
        own_.flush = own_.sweep = false;
    }

    void persist(Archive& archive) override { archive(1, partners_, 2, waiting_, 3, next_, 4, own_, 5, other_); }
    [[nodiscard]] Receiver* second_input() override { return &other_side_; }

private:
    class OtherSide final : public Receiver {
    public:
        explicit OtherSide(StreamJoin& join) : join_(join) {}
        void push(const Batch& batch) override {
            for (size_t row = 0; row < batch.size(); ++row)
                if (const char* limit = batch.kept(row) ? join_.partners_.offer(batch, row) : nullptr)
                    reject_over_limit(join_.rejects_, join_.spec_.partners.schema, batch, row, limit);
        }
        void advance(const Progress& progress) override { join_.advance_other(progress); }

    private:
        StreamJoin& join_;
    };

    void advance_other(const Progress& progress) {
        other_ = progress;
        own_.flush = own_.last && other_.last;
        if (own_.flush || next_ < waiting_.size()) announce();
        own_.flush = false;
    }

    [[nodiscard]] Time other_is_known_before() const {
        if (spec_.patience == 0 || own_.stream_watermark == min_time) return other_.watermark;
        const Time given_up = own_.stream_watermark - spec_.patience;
        return other_.stream_watermark < given_up ? std::max(given_up, other_.watermark) : other_.watermark;
    }

    void announce() {
        release(own_.flush ? max_time : other_is_known_before());
        Progress progress = own_;
        progress.last = own_.last && own_.flush;
        if (next_ < waiting_.size()) progress.watermark = std::min(progress.watermark, waiting_.times[next_]);
        partners_.catch_up(progress.watermark);
        if (progress.sweep) {
            partners_.sweep(progress.watermark);
            for (const SensorId sensor : std::span(waiting_.sensors).subspan(next_)) waiting_.keys->keep(sensor);
        }
        next().advance(progress);
    }

    void release(Time before) {
        const size_t first = next_;
        const size_t own_columns = waiting_.columns.size();
        for (; next_ < waiting_.size() && waiting_.times[next_] < before; ++next_) {
            const double wait_s = partners_.find(waiting_, next_, std::span(out_.columns).subspan(own_columns));
            if (wait_s > waiting_.wait_s[next_]) waiting_.wait_s.set(next_, waiting_.size(), wait_s);
        }
        out_.append(waiting_, first, next_);
        emit(out_);
        if (next_ > 0 && 2 * next_ >= waiting_.size()) waiting_.retain(std::exchange(next_, 0), waiting_.size());
    }

    const Spec& spec_;
    RowRejects& rejects_;
    OtherSide other_side_{*this};
    Partners partners_;
    Batch waiting_;
    uint64_t next_ = 0;
    Progress own_;
    Progress other_;
    Batch out_;
};

// The other's keys that this side does not have become text, which says whose row it was.
void keys_to_fields(Plan& other, const Schema& own) {
    const Schema& schema = other.output.schema;
    std::vector<NamedExpr> fields = present_fields(other);
    for (size_t i = 0; i < schema.keys.size(); ++i)
        if (!own.find(schema.keys[i]) && schema.keys[i] != other_tags)
            fields.push_back({make_column(schema, {ColumnRef::Kind::key, i}), schema.keys[i]});
    if (fields.size() > schema.fields.size()) add_projection(other, "compute", "keys as text", fields);
}

Status match_keys(PartnerSpec& spec, const Schema& own, const std::vector<NamedColumn>& on) {
    for (const NamedColumn& column : on) {
        const auto theirs = spec.schema.find(column.name);
        if (!theirs)
            return Error{"unknown_column", "the other side has no column " + quote(column.name),
                         suggest(column.name, spec.schema.names()), column.span};
        if (theirs->kind == ColumnRef::Kind::time || column.column.kind == ColumnRef::Kind::time)
            return Error{"type_mismatch", "WITHIN already matches the times", "leave the time out of USING",
                         column.span};
        spec.asking_key.add(own, column.column);
        spec.own_key.add(spec.schema, *theirs);
    }
    return Ok{};
}

}  // namespace

Status add_stream_join(Plan& plan, const std::string& source, const std::shared_ptr<Plan>& other,
                       const std::vector<NamedColumn>& on, Duration within) {
    Shape& shape = plan.output;
    keys_to_fields(*other, shape.schema);
    add_reorder(*other, Ordering::across_sensors);
    add_reorder(plan, Ordering::across_sensors);
    const Timing& timing = other->input.timing;
    // The watermarks are compared, and those differ by this much while the clocks agree.
    const Duration extra_lateness = std::max<Duration>(0, timing.lateness - shape.timing.lateness);
    StreamJoin::Spec spec{shape.schema,
                          shape.schema,
                          {other->output.schema, {}, {}, {}, within},
                          timing.replay || shape.timing.replay ? 0 : timing.lateness + extra_lateness + second};
    DECANT_TRY(match_keys(spec.partners, shape.schema, on));

    const std::vector<std::string> names = collect(on, &NamedColumn::name);
    const auto is_matched = [&](const std::string& name) {
        return std::ranges::any_of(names, [&](const std::string& matched) { return same_name(matched, name); });
    };
    for (size_t i = 0; i < spec.partners.schema.fields.size(); ++i) {
        Field field = spec.partners.schema.fields[i];
        if (is_matched(field.name) || field.name == other_fields) continue;
        if (shape.schema.find(field.name))
            return Error{"duplicate_column", "both sides have a column " + quote(field.name),
                         fmt::format("rename one: JOIN (FROM {0} SELECT {1} AS {0}_{1})", source, field.name)};
        field.fixed_per_sensor = false;
        field.correlated = field.measured;
        field.shared = field.shared || !std::ranges::all_of(shape.schema.keys, is_matched);
        spec.partners.added.push_back(i);
        spec.output.fields.push_back(field);
    }
    shape.schema = spec.output;
    plan.cross_all_keys_but(names);
    plan.cross_all_keys_but(other->partition_keys);
    const std::string text =
        source + (on.empty() ? "" : " USING (" + join(names) + ")") + " WITHIN " + duration_text(within);
    plan.add<StreamJoin>("join", text, std::move(spec), {.kind = Effect::Kind::join, .period = within});
    plan.stages.back().branch = Branch{source, other};
    return shape.schema.validate();
}

}  // namespace decant
