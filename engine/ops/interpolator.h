// Makes rows between a sensor's last two, for SAMPLE and RESAMPLE.
#pragma once

#include "engine/data/batch.h"
#include "engine/quality/kernels.h"
#include "engine/quality/pace.h"

namespace decant {

// A sensor's last two rows.
struct Stretch {
    StoredRow from;
    StoredRow to;
    std::vector<Pace> paces;

    [[nodiscard]] bool has_end() const { return to.time != min_time; }
    [[nodiscard]] bool has_start() const { return from.time != min_time; }
    // The next row will not be joined to these.
    void cut() { from.time = to.time = min_time; }
    void persist(Archive& archive) { archive(from, to, paces); }
};

class Interpolator {
public:
    explicit Interpolator(const Schema& schema) : schema_(schema) {}

    void extend(Stretch& stretch, const Batch& batch, size_t row) const;
    // The row at `time`, which is after the start and no later than the end. Its neighbours will be `spacing` away.
    // Values that are not measurements are held. It is good until the next call.
    StoredRow& row_at(const Stretch& stretch, Time time, double spacing_ns);

private:
    static Colour colour_at(double share, double step, const Colour& input);

    const Schema& schema_;
    StoredRow row_;
};

}  // namespace decant
