// lag, changed and held: the functions that remember a sensor's earlier rows. Each call becomes a column.
#include "engine/exec/sensor_states.h"
#include "engine/expr/derivation.h"
#include "engine/ops/ops.h"

namespace decant {
namespace {

struct Previous {
    Cell last;              // The last value that was not null.
    Time since = min_time;  // The time of `last`; for `held`, the start of the run of trues.

    void persist(Archive& archive) { archive(1, last, 2, since); }
};

class Recall final : public PerSensorOperator<Previous> {
public:
    struct Spec {
        Schema input;
        RecallRequest request;
        Type type;
    };
    static constexpr std::string_view quality_rule = "an earlier value has the quality that it had";
    static FrameId state_id(const Spec& spec) {
        return {"recall", 1, fingerprint_of(spec.request.function, spec.request.argument.fields(), spec.type)};
    }

    Recall(const Spec& spec, const OperatorContext& context)
        : PerSensorOperator(context), spec_(spec), argument_(spec.request.argument, spec.input, context.level) {}

    void push(Batch& batch) override {
        argument_.derive(batch, values_);
        Column recalled{.type = spec_.type};
        for (size_t row = 0; row < batch.size(); ++row) {
            if (batch.kept(row))
                recall(hear(batch.sensors[row]), batch.times[row], row, recalled);
            else
                recalled.push(Value{});
        }
        batch.columns.push_back(std::move(recalled));
        next().push(batch);
        batch.columns.pop_back();
    }

private:
    [[nodiscard]] bool equals(const Cell& cell, size_t row) const {
        if (values_.type == Type::real) return values_.reals[row] == cell.measurement.value;
        return values_.type == Type::text ? values_.texts[row] == cell.plain.text
                                          : values_.ints[row] == cell.plain.integer;
    }

    void recall(Previous& previous, Time time, size_t row, Column& out) const {
        using Function = RecallRequest::Function;
        const Function function = spec_.request.function;
        if (function == Function::lag) out.push(previous.last);
        if (values_.null_at(row)) {
            if (function != Function::lag) out.ints.push_back(null_int);
            return;
        }
        if (function == Function::held) {
            const bool holds = values_.ints[row] == 1;
            if (!holds || previous.since == min_time || time < previous.since) previous.since = holds ? time : min_time;
            return out.ints.push_back(holds && time - previous.since >= spec_.request.length ? 1 : 0);
        }
        if (function == Function::changed)
            out.ints.push_back(previous.since == min_time || !equals(previous.last, row) ? 1 : 0);
        values_.copy_to(previous.last, row);
        previous.since = time;
    }

    const Spec& spec_;
    Derivation argument_;
    Column values_;
};

}  // namespace

void add_recall(Plan& plan, const RecallRequest& request) {
    add_reorder(plan, Ordering::within_sensor);
    Schema& schema = plan.output.schema;
    Field field = request.function == RecallRequest::Function::lag ? field_for(request.argument, schema, request.name)
                                                                   : Field{request.name, Type::boolean};
    field.fixed_per_sensor = false;
    Recall::Spec spec{schema, request, field.type};
    schema.fields.push_back(field);
    plan.add<Recall>("compute", request.name, std::move(spec), {Effect::Kind::compute});
}

}  // namespace decant
