// DEADBAND: passes a row only when it has news.
#include "engine/base/text.h"
#include "engine/exec/sensor_states.h"
#include "engine/ops/ops.h"

namespace decant {
namespace {

// The time and the values of the last row that passed.
struct LastSent {
    Time time = min_time;
    std::vector<double> values;
    std::vector<double> widths;  // Those in its accuracy, if they are tuned. A wider one holds from the next row on.

    void persist(Archive& archive) { archive(1, time, 2, values, 3, widths); }
};

class Deadband final : public PerSensorOperator<LastSent> {
public:
    struct Spec {
        std::vector<size_t> fields;
        std::vector<Rate> widths;
        Duration heartbeat;
        std::vector<SignalKind> kinds{};
    };
    static constexpr std::string_view quality_rule =
        "the band is added to the accuracy, since a row stands for those that had no news; they are not missing";
    static FrameId state_id(const Spec& spec) { return {"deadband", 1, fingerprint_of(spec.fields)}; }

    Deadband(const Spec& spec, const OperatorContext& context)
        : PerSensorOperator(context), spec_(spec), parameters_(context.parameters) {}

    void push(Batch& batch) override {
        for (size_t row = 0; row < batch.size(); ++row)
            if (batch.kept(row) && !passes(batch, row)) batch.states[row] = RowState::unwanted;
        for (size_t band = 0; band < spec_.widths.size(); ++band) {
            Column& column = batch.columns[spec_.fields[band]];
            if (column.type != Type::real) continue;
            const Rate& width = spec_.widths[band];
            Series& accuracy = column.quality.accuracy;
            if (accuracy.uniform() && parameters_.own.empty())
                accuracy.fill(accuracy[0] + width.in(parameters_.values));
            else
                for (size_t row = 0; double& own : accuracy.spread(batch.size()))
                    own += width.in(values_for(batch, row++));
        }
        next().push(batch);
    }

private:
    [[nodiscard]] const std::vector<double>& values_for(const Batch& batch, size_t row) const {
        return parameters_.of(batch.keys->key(batch.sensors[row]));
    }

    [[nodiscard]] double value_at(const Batch& batch, size_t row, size_t band) const {
        const Column& column = batch.columns[spec_.fields[band]];
        if (column.type == Type::real) return column.reals[row];
        return column.null_at(row) ? absent_real : static_cast<double>(column.ints[row]);
    }

    // It is also news when a value has gone missing, or is back.
    static bool has_moved(double value, double sent, double width, SignalKind kind) {
        if (is_absent(value)) return false;
        if (is_null(value) || is_null(sent)) return is_absent(sent) || is_null(value) != is_null(sent);
        // 20.3 is 0.2 from 20.1, though their doubles are a little less.
        const double rounding = 1e-14 * std::max(std::abs(value), std::abs(sent));
        const double change = kind == SignalKind::angle ? turn_between(sent, value) : value - sent;
        return change != 0 && std::abs(change) + rounding >= width;
    }

    bool passes(const Batch& batch, size_t row) {
        LastSent& sent = hear(batch.sensors[row]);
        sent.values.resize(spec_.widths.size(), absent_real);
        const Time time = batch.times[row];
        const std::vector<double>& values = values_for(batch, row);
        bool has_news = sent.time == min_time || (spec_.heartbeat > 0 && std::abs(time - sent.time) >= spec_.heartbeat);
        for (size_t band = 0; !has_news && band < spec_.widths.size(); ++band) {
            const double stated = band < sent.widths.size() ? sent.widths[band] : unknown;
            has_news = has_moved(value_at(batch, row, band), sent.values[band],
                                 std::min(stated, spec_.widths[band].in(values)), spec_.kinds[band]);
        }
        if (!has_news) return false;
        sent.widths.clear();
        if (std::ranges::any_of(spec_.widths, &Rate::tuned))
            for (const Rate& width : spec_.widths) sent.widths.push_back(width.in(values));
        sent.time = time;
        for (size_t band = 0; band < spec_.widths.size(); ++band)
            if (const double value = value_at(batch, row, band); !is_absent(value)) sent.values[band] = value;
        return true;
    }

    const Spec& spec_;
    const Parameters& parameters_;
};

}  // namespace

Status add_deadband(Plan& plan, const std::vector<Band>& bands, Duration heartbeat) {
    Deadband::Spec spec{{}, {}, heartbeat};
    std::vector<std::string> texts;
    for (const auto& [named, width] : bands) {
        const ColumnRef column = named.column;
        if (column.kind != ColumnRef::Kind::field || !is_numeric(plan.output.schema.fields[column.index].type))
            return Error{"type_mismatch", "DEADBAND needs a number, and " + named.name + " is none",
                         "write WHERE changed(" + named.name + ")", named.span};
        spec.fields.push_back(column.index);
        spec.kinds.push_back(plan.output.schema.fields[column.index].kind);
        spec.widths.push_back(width);
        texts.push_back(named.name + " " + width.text);
    }
    add_reorder(plan, Ordering::within_sensor);
    std::vector<Field>& fields = plan.output.schema.fields;
    for (Field& field : fields) field.thinned_by_band = field.measured;
    for (const size_t field : spec.fields)
        fields[field].banded = fields[field].accuracy_wanders = fields[field].measured;
    const Effect effect{.kind = Effect::Kind::select, .bands = spec.widths, .banded_fields = spec.fields};
    plan.add<Deadband>("deadband", join(texts) + (heartbeat > 0 ? " HEARTBEAT " + duration_text(heartbeat) : ""),
                       std::move(spec), effect);
    return Ok{};
}

}  // namespace decant
