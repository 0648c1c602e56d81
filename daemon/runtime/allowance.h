// Keeps one query to its share of the daemon's memory and time, by rejecting its rows while it is over either.
#pragma once

#include <chrono>

#include "engine/exec/pipeline.h"

namespace decant {

// What the allowances of a runtime share.
struct Stopwatch {
    std::chrono::nanoseconds charged{0};  // To any query so far, so that none pays for those that read it.
    std::chrono::nanoseconds cpu_seen{0};
};

class Allowance {
public:
    // With no stopwatch it allows everything.
    Allowance(const Pipeline& pipeline, RowRejects& rejects, Stopwatch* stopwatch)
        : pipeline_(pipeline), rejects_(rejects), stopwatch_(stopwatch) {}

    // `input` is the pipeline or one of its branches.
    void push(const Batch& batch, Pipeline& input);
    void advance(const Progress& progress, Pipeline& input);

private:
    using Clock = std::chrono::steady_clock;
    using Span = std::chrono::nanoseconds;

    // Gives the time that was the query's own.
    Span charge(size_t rows, const auto& work);
    void look_at_memory();
    void refuse(const Batch& batch, size_t begin, const Schema& schema);

    const Pipeline& pipeline_;
    RowRejects& rejects_;
    Stopwatch* stopwatch_;

    Span credit_ = std::chrono::seconds(2);
    Clock::time_point credited_at_ = Clock::now();
    size_t slice_rows_ = 16;
    Batch slice_;

    bool is_full_ = false;
    Span work_before_look_{0};
    Clock::time_point next_look_;  // While it is full, and so does no work.
};

}  // namespace decant
