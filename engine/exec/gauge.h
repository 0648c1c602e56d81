// What the rows at one point of a query have been like lately. It is for people to read: no result depends on it, and
// it is no part of a snapshot.
#pragma once

#include "engine/data/batch.h"
#include "engine/quality/level.h"

namespace decant {

// The mean of about the last 200 values.
class RecentMean {
public:
    void add(double value);
    // Null if there has been no value.
    [[nodiscard]] double value() const { return count_ > 0 ? mean_ : null_real; }

private:
    double mean_ = 0;
    double count_ = 0;
};

class Gauge {
public:
    struct Figures {
        RecentMean accuracy;
        RecentMean confidence;
        RecentMean completeness;
        RecentMean amount;
    };

    // Looks at `most_rows` of each batch. `schema` must outlive the gauge.
    Gauge(const Schema& schema, const Level& level, size_t most_rows);

    // `now` is the wall time on a live stream, and `min_time` in a replay.
    void observe(const Batch& batch, Time now);
    void advance(Time watermark) { end_ = std::max(end_, older_.time == min_time ? min_time : watermark); }

    [[nodiscard]] const Schema& schema() const { return *schema_; }
    [[nodiscard]] uint64_t rows() const { return rows_; }
    // The rate in event time. Null until it is known.
    [[nodiscard]] double rows_per_second() const;
    // The rows so far say nothing of the rate from now on.
    void forget_rate() { older_ = {}; }
    [[nodiscard]] const Figures& figures(size_t field) const { return figures_[field]; }
    [[nodiscard]] double timeliness_s() const { return timeliness_s_.value(); }
    [[nodiscard]] double granularity_s() const { return granularity_s_.value(); }

private:
    struct Mark {
        Time time = min_time;
        uint64_t rows = 0;
    };

    void observe_row(const Batch& batch, size_t row, Time now);

    const Schema* schema_;
    Level level_;
    size_t most_rows_;
    std::vector<Figures> figures_;
    RecentMean timeliness_s_;
    RecentMean granularity_s_;
    uint64_t rows_ = 0;
    Mark older_;
    Mark newer_;
    Time end_ = min_time;
};

}  // namespace decant
