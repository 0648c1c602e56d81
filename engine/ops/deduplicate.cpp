// DEDUPLICATE: drops a row that repeats its sensor's last.
#include "engine/base/collect.h"
#include "engine/base/text.h"
#include "engine/exec/sensor_states.h"
#include "engine/ops/ops.h"

namespace decant {
namespace {

struct LastPassed {
    Time passed = min_time;
    Time counted = min_time;
    std::vector<Value> values;

    void persist(Archive& archive) { archive(1, passed, 2, counted, 3, values); }
};

class Deduplicate final : public PerSensorOperator<LastPassed> {
public:
    struct Spec {
        Schema schema;
        std::vector<size_t> fields;
        Duration within;
    };
    static constexpr std::string_view quality_rule = "unchanged; a reading that was sent twice counts once";
    static FrameId state_id(const Spec& spec) { return {"deduplicate", 1, fingerprint_of(spec.fields)}; }

    Deduplicate(const Spec& spec, const OperatorContext& context)
        : PerSensorOperator(context), spec_(spec), out_(spec.schema, context.keys) {}

    void push(Batch& batch) override {
        taken_.clear();
        for (uint32_t row = 0; row < batch.size(); ++row)
            if (!batch.kept(row) || passes(batch, row)) taken_.push_back(row);
        out_.append(batch, taken_);
        emit(out_);
    }

private:
    static bool equals(const Column& column, size_t row, const Value& value) {
        if (column.type == Type::real)
            return column.reals[row] == value.real || (column.null_at(row) && is_null(value.real));
        if (column.type != Type::text) return column.ints[row] == value.integer;
        return column.null_at(row) ? !value.has_text : value.has_text && column.texts[row] == value.text;
    }

    bool passes(Batch& batch, size_t row) {
        LastPassed& last = hear(batch.sensors[row]);
        const Time time = batch.times[row];
        bool repeats = last.passed != min_time && std::abs(time - last.passed) <= spec_.within;
        for (size_t i = 0; repeats && i < spec_.fields.size(); ++i)
            repeats = equals(batch.columns[spec_.fields[i]], row, last.values[i]);
        if (!repeats) {
            last.passed = last.counted = time;
            last.values.clear();
            for (const size_t field : spec_.fields) last.values.push_back(batch.columns[field].value(row));
            return true;
        }
        // A period later it is a reading of its own, which must not be missed. Sooner, it must not hide one that is.
        if (batch.period_ns[row] == 0 || static_cast<double>(time - last.counted) < batch.period_ns[row] / 2)
            return false;
        last.counted = time;
        batch.states[row] = RowState::unwanted;
        return true;
    }

    const Spec& spec_;
    std::vector<uint32_t> taken_;
    Batch out_;
};

}  // namespace

void add_deduplicate(Plan& plan, const std::optional<std::vector<NamedColumn>>& on, Duration within) {
    add_reorder(plan, Ordering::within_sensor);
    const Schema& schema = plan.output.schema;
    Deduplicate::Spec spec{schema, {}, within};
    for (size_t field = 0; !on && field < schema.fields.size(); ++field) spec.fields.push_back(field);
    for (const NamedColumn& column : on.value_or(std::vector<NamedColumn>())) {
        if (column.column.kind == ColumnRef::Kind::field) spec.fields.push_back(column.column.index);
        if (column.column.kind == ColumnRef::Kind::time) spec.within = 0;
    }
    const auto names = collect(spec.fields, [&](size_t field) { return schema.fields[field].name; });
    const std::string text = "ON (" + join(names) + ") WITHIN " + duration_text(spec.within);
    plan.add<Deduplicate>("deduplicate", text, std::move(spec), {Effect::Kind::select});
}

}  // namespace decant
