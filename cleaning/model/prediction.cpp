// predict(model), and SMOOTH USING model. A row waits until the fit for its time is ready, and ingest goes on.
#include <fmt/format.h>

#include "cleaning/model/fit.h"
#include "cleaning/model/residual_rule.h"
#include "cleaning/repair/marks.h"
#include "cleaning/repair/method.h"
#include "cleaning/stages/stages.h"
#include "engine/exec/sensor_states.h"
#include "engine/ops/ops.h"
#include "engine/ops/partners.h"

namespace decant {
namespace {

// The predictors are the last fields of its rows.
class Predict final : public Operator {
public:
    struct Spec {
        std::shared_ptr<const Model> model;
        Schema schema;
        JoinKey key;
        bool waits_for_training;
        size_t result;
        std::optional<RepairedColumn> repaired;
        ResidualRule::Options rule;
    };
    static constexpr std::string_view quality_rule =
        "a prediction has the error that the fit had on rows it had not seen, and more far from them; a repair has "
        "completeness 0";
    static FrameId state_id(const Spec& spec) {
        return {"predict", 1, fingerprint_of(spec.schema.fingerprint(), spec.result)};
    }

    Predict(const Spec& spec, const OperatorContext& context)
        : spec_(spec),
          fits_(*spec.model->fits),
          reader_(fits_.add_reader()),
          level_(context.level),
          notices_(context.rejects),
          sensors_(context),
          waiting_(spec.schema, context.keys),
          out_(spec.schema, context.keys) {}

    void push(Batch& batch) override {
        waiting_.append(batch, 0, batch.size());
        release(waiting_.size() - next_ > limits::judged_rows);
    }

    void advance(const Progress& progress) override {
        // What a sweep forgets, and where time goes back, must not depend on how long a fit takes.
        if (progress.sweep || progress.watermark < announced_.watermark)
            release(progress.watermark < announced_.watermark, true);
        announced_ = progress;
        announce();
    }

    void poll() override {
        if (next_ < waiting_.size() || announced_.flush) announce();
    }

    void persist(Archive& archive) override { archive(1, sensors_, 2, waiting_, 3, next_, 4, announced_); }

private:
    void announce() {
        Progress progress = announced_;
        // At the end of all input, the model's own stream may end a moment later.
        progress.flush =
            announced_.flush && (!announced_.last || !spec_.waits_for_training || fits_.settled() == max_time);
        progress.last = announced_.last && progress.flush;
        release(progress.flush);
        if (next_ < waiting_.size()) progress.watermark = std::min(progress.watermark, waiting_.times[next_]);
        reader_(progress.watermark);
        sensors_.sweep(progress);
        for (size_t row = next_; progress.sweep && row < waiting_.size(); ++row)
            waiting_.keys->keep(waiting_.sensors[row]);
        announced_.sweep = false;
        if (progress.flush) announced_.flush = announced_.last = false;
        next().advance(progress);
    }

    void release(bool all, bool waits_for_fits = false) {
        const Time settled = all || !spec_.waits_for_training ? max_time : fits_.settled();
        const size_t first = next_;
        for (; next_ < waiting_.size(); ++next_) {
            if (!waiting_.kept(next_)) continue;
            key_.clear();
            write_join_key(spec_.key, waiting_, next_, key_);
            const FitStore::Found found = fits_.find(key_, waiting_.times[next_], all || waits_for_fits);
            // A sensor that has its only fit need not wait for training, which a reference that has gone may hold up.
            if (!found.is_ready || (waiting_.times[next_] > settled && !(found.fit && found.fit->is_final))) break;
            if (found.fit) use(found.fit, next_);
        }
        out_.append(waiting_, first, next_);
        emit(out_);
        if (next_ > 0 && 2 * next_ >= waiting_.size()) waiting_.retain(std::exchange(next_, 0), waiting_.size());
    }

    void use(const std::shared_ptr<const Fit>& fit, size_t row) {
        if (fit->freedom != freedom_) student_ = level_.estimation_factor(freedom_ = fit->freedom);
        Prediction prediction = fit->predict(std::span(waiting_.columns).last(spec_.model->predictors.size()), row);
        Measurement& predicted = prediction.measurement;
        if (is_null(predicted.value)) return;
        predicted.variance *= student_;
        predicted.lasting *= student_;
        predicted.weight = waiting_.weight[row];
        if (spec_.repaired)
            repair(*spec_.repaired, *fit, prediction, row);
        else
            waiting_.columns[spec_.result].set(row, predicted, white);
    }

    // A value that was blanked keeps the reason for that.
    static Cause cause_of_repair(const Column& column, size_t row) {
        if (!is_null(column.reals[row])) return Cause::outvoted;
        return column.quality.cause[row] != Cause::none ? column.quality.cause[row] : Cause::filled;
    }

    void repair(const RepairedColumn& target, const Fit& fit, const Prediction& prediction, size_t row) {
        Column& column = waiting_.columns[target.field];
        const double reading = column.reals[row];
        if (is_absent(reading) || !prediction.is_in_range) return;
        ResidualRule& rule = sensors_.hear(waiting_.sensors[row]);
        Measurement value = prediction.measurement;
        const double lately = rule.variance();
        if (!is_null(reading)) {
            const auto verdict = rule.judge(reading, value.value, fit.error, prediction.leverage, spec_.rule);
            if (verdict == ResidualRule::Verdict::shift)
                notices_.notice({HealthEvent::shifted, waiting_.times[row],
                                 std::string(waiting_.keys->key(waiting_.sensors[row])), target.name,
                                 fmt::format("it is {:.6g} from the model {}", rule.offset(), spec_.model->name)});
            if (verdict != ResidualRule::Verdict::outlier) return;
        }
        if (target.good.contains(waiting_.keys->key(waiting_.sensors[row]), waiting_.times[row])) return;
        value.value += rule.offset();
        // This sensor may lately have been further from the model than the fit's rows were.
        if (lately > value.total_variance()) value.variance = lately - value.lasting;
        value.lasting += level_.variance(rule.doubtful_offset());
        value.completeness = value.amount = 0;
        value.cause = cause_of_repair(column, row);
        if (const Cause before = column.quality.cause[row]; value.cause != before)
            notices_.count({waiting_.keys->key(waiting_.sensors[row]), target.name, before, value.cause});
        column.set(row, value, white);
        waiting_.columns[target.mark].ints[row] = 1;
    }

    const Spec& spec_;
    FitStore& fits_;
    FitStore::Reader reader_;
    Level level_;
    RowRejects& notices_;
    SensorStates<ResidualRule> sensors_;
    Batch waiting_;
    uint64_t next_ = 0;
    Progress announced_;
    Batch out_;
    std::string key_;
    double freedom_ = 0;
    double student_ = 1;
};

Status prepare_repair(Plan& plan, const MethodRequest& request, Predict::Spec& spec) {
    DECANT_TRY(request.check_arguments({"name", "sigmas", "window"}));
    DECANT_LET(sigmas, sigmas_of(request, 3));
    DECANT_LET(window, request.number("window", 30, 2, limits::window_rows));
    if (request.columns.size() > 1)
        return Error{"wrong_arguments", "a model predicts one column", "", request.columns[1].span};
    DECANT_LET(columns, add_marks(plan, request));
    spec.repaired = columns.front();
    spec.result = columns.front().field;
    spec.rule = {sigmas, window};
    return Ok{};
}

}  // namespace

Status add_prediction(Plan& plan, const PredictionRequest& request) {
    add_reorder(plan, Ordering::within_sensor);
    Predict::Spec spec{
        request.model, {}, {request.keys}, request.waits_for_training, plan.output.schema.fields.size(), {}, {}};
    if (request.repair) DECANT_TRY(prepare_repair(plan, *request.repair, spec));
    for (const NamedExpr& predictor : request.predictors)
        if (request.repair && predictor.expr.fields().contains(spec.result))
            return Error{"wrong_arguments", fmt::format("{} predicts {}, from the column that it is to mend here",
                                                        request.model->name, request.model->target.name)};
    std::vector<NamedExpr> fields = present_fields(plan);
    if (!request.repair) fields.push_back({make_constant(Type::real, {}), request.result});
    const size_t lasting_fields = fields.size();
    std::set<std::string> ancestors;
    for (const NamedExpr& predictor : request.predictors) {
        fields.push_back({predictor.expr, "predictor " + predictor.name});
        ancestors.merge(field_for(predictor.expr, plan.output.schema, "").ancestors);
    }
    add_projection(plan, "compute", "the predictors of " + request.model->name, fields);
    Field& result = plan.output.schema.fields[spec.result];
    result.biased = true;
    if (!request.repair) result.ancestors = ancestors;
    spec.schema = plan.output.schema;
    plan.add<Predict>("predict", request.repair ? text_of(*request.repair) : request.result, spec);
    fields = present_fields(plan);
    fields.resize(lasting_fields);
    add_projection(plan, "compute", "without the predictors", fields);
    return Ok{};
}

}  // namespace decant
