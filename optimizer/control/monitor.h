// How the last rows of a running query have kept its limits.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "optimizer/replay/figures.h"

namespace decant {

struct Compliance {
    double figure = null_real;  // The quantile that the limit is held against.
    double rows = 0;
    double kept = 0;  // The rows that kept the limit.
};

class Monitor final : public Receiver {
public:
    // `now` is as for `Batch::timeliness_s`.
    Monitor(const Level& level, std::function<Time()> now) : level_(level), now_(std::move(now)) {}

    // Sets the limits to watch. The rows of terms that stay are kept.
    void follow(const std::vector<Limit>& limits);
    void push(const Batch& batch) override;
    void advance(const Progress& progress) override { clock_ = progress.stream_watermark; }

    // For a limit on rows. Of the last rows, only those from `since` on count.
    [[nodiscard]] Compliance standing(const Limit& limit, Time since = min_time) const;
    // The noise is still being learned.
    [[nodiscard]] bool is_early() const;
    // The stream's watermark.
    [[nodiscard]] Time clock() const { return clock_; }

private:
    struct Watch {
        Term term;
        std::deque<std::pair<Time, double>> rows{};
    };

    Level level_;
    std::function<Time()> now_;
    std::map<std::string, Watch> watches_;
    Time clock_ = min_time;
    Time newest_ = min_time;
    uint64_t times_ = 0;  // The distinct times of output so far, up to `early_times`.
    bool young_ = false;
};

}  // namespace decant
