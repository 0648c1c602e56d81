// Makes rows between a sensor's last two, for SAMPLE and RESAMPLE.
#pragma once

#include "engine/data/batch.h"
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
    explicit Interpolator(const Schema& schema) : schema_(schema) {}

    void extend(RowPair& pair, const Batch& batch, size_t row) const;
    // The row at `time`, which is after the start and no later than the end. Its neighbours will be `spacing` away.
    // Values that are not measurements are held. It is good until the next call.
    StoredRow& row_at(const RowPair& pair, Time time, double spacing_ns);

private:
    static Colour colour_at(double share, double step, const Colour& input);

    const Schema& schema_;
    StoredRow row_;
};

}  // namespace decant
