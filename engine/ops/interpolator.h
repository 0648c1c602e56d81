// Makes rows between a sensor's last two, for SAMPLE and RESAMPLE.
#pragma once

#include "engine/exec/operator.h"
#include "engine/quality/kernels.h"
#include "engine/quality/signal_motion.h"

namespace decant {

// A sensor's last two rows.
struct RowPair {
    StoredRow from;
    StoredRow to;
    std::vector<SignalMotion> motions;

    [[nodiscard]] bool has_end() const { return to.time != min_time; }
    [[nodiscard]] bool has_start() const { return from.time != min_time; }
    // The next row will not be joined to these.
    void cut() { from.time = to.time = min_time; }
    void persist(Archive& archive) { archive(1, from, 2, to, 3, motions); }
};

class Interpolator {
public:
    Interpolator(const Schema& schema, const OperatorContext& context) : schema_(schema) {
        for (const Field& field : schema.fields)
            auditors_.push_back(
                {field.measured ? tally_in(context.audit, field.name, AuditTest::fill) : nullptr, context.level.z()});
    }

    void extend(RowPair& pair, const Batch& batch, size_t row) const {
        std::swap(pair.from, pair.to);
        pair.to.take(batch, row);
        pair.motions.resize(pair.to.cells.size());
        for (size_t i = 0; i < pair.motions.size(); ++i) {
            const Cell& cell = pair.to.cells[i];
            if (schema_.fields[i].measured && !is_null(cell.measurement.value))
                pair.motions[i].observe(pair.to.time, cell.measurement, cell.colour, 0, auditors_[i]);
        }
    }

    // The row at `time`, which is after the start and no later than the end. Its neighbours will be `spacing` away.
    // Values that are not measurements are held. It is good until the next call.
    StoredRow& row_at(const RowPair& pair, Time time, double spacing_ns) {
        const StoredRow& to = pair.to;
        row_ = time == to.time ? to : pair.from;
        row_.time = time;
        row_.timing = {.wait_s = to.timing.wait_s + to_seconds(to.time - time),
                       .readings = time == to.time ? to.timing.readings : 0,
                       .period_ns = spacing_ns};
        for (Cell& cell : row_.cells) cell.measurement.weight = 1;
        if (!pair.has_start() || pair.from.time == to.time) return row_;
        const auto gap = static_cast<double>(to.time - pair.from.time);
        const double share = static_cast<double>(time - pair.from.time) / gap;
        // Between two windows in a row there is no true value that the line could miss.
        const bool can_stray = to.timing.span_ns == 0 || to.timing.slots > 0 || gap > 1.5 * to.timing.period_ns;
        for (size_t i = 0; i < row_.cells.size(); ++i) {
            if (!schema_.fields[i].measured) continue;
            const Cell& end = to.cells[i];
            Cell& cell = row_.cells[i];
            const Measurement& start = pair.from.cells[i].measurement;
            if (time < to.time)
                cell.measurement =
                    interpolate(start, end.measurement, share, end.colour, can_stray ? pair.motions[i] : still_);
            // The rows that DEADBAND dropped stayed near the start, however the line runs.
            if (time < to.time && schema_.fields[i].banded)
                cell.measurement.accuracy += std::abs(cell.measurement.value - start.value);
            cell.colour = colour_at(share, spacing_ns / gap, end.colour);
        }
        return row_;
    }

private:
    static Colour colour_at(double share, double step, const Colour& input) {
        constexpr double finer = 0.9;
        constexpr double coarser = 1.75;
        if (step < finer || step > coarser) return colour_of_resampling(Kernel::line, step, input);
        // At about the same rate, each row is partly a copy and partly a sliding mean of two.
        return mix(input, std::pow(1 - (2 * share), 2), colour_of_windows(Kernel::box, 2, 2, input),
                   2 * share * (1 - share));
    }

    const Schema& schema_;
    std::vector<FillErrors::Auditor> auditors_;
    SignalMotion still_;
    StoredRow row_;
};

}  // namespace decant
