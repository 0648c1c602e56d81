#include "daemon/runtime/allowance.h"

#include <fmt/format.h>

#include "daemon/runtime/cpu_time.h"

namespace decant {

using namespace std::chrono_literals;

Allowance::Span Allowance::charge(size_t rows, const auto& work) {
    constexpr Span most_credit = 10s;
    constexpr int free_share_of_wall_time = 10;
    const Span charged_before = stopwatch_->charged;
    const Clock::time_point start = Clock::now();
    work();
    const Clock::time_point end = Clock::now();
    Span own = (end - start) - (stopwatch_->charged - charged_before);
    stopwatch_->charged += own;
    // It may have waited, or the machine may have. That clock is too slow to read each time.
    if (own > 1ms) {
        const Span cpu = cpu_time_of_thread();
        own = std::min(own, cpu - std::exchange(stopwatch_->cpu_seen, cpu));
    }
    const Span earned = std::chrono::microseconds(rows * limits::reading_micros) +
                        ((end - std::exchange(credited_at_, end)) / free_share_of_wall_time);
    credit_ = std::min(most_credit, credit_ + earned - own);
    work_before_look_ -= own;
    if (is_full_ ? end >= next_look_ : work_before_look_ < 0ns) look_at_memory();
    return own;
}

void Allowance::look_at_memory() {
    const Clock::time_point start = Clock::now();
    const size_t bytes = pipeline_.state_bytes();
    const Span pause = 10 * (Clock::now() - start);
    is_full_ = bytes > limits::query_bytes;
    // No stage fills more than a byte in a nanosecond.
    work_before_look_ = std::max(pause, Span(is_full_ ? 0 : limits::query_bytes - bytes));
    next_look_ = start + pause;
}

void Allowance::push(const Batch& batch, Pipeline& input) {
    if (stopwatch_ == nullptr) return input.push(batch);
    if (is_full_ || credit_ < 0ns) charge(0, [] {});
    for (size_t begin = 0; begin < batch.size();) {
        if (is_full_ || credit_ < 0ns) return refuse(batch, begin, input.plan()->input.schema);
        size_t rows = std::min(slice_rows_, batch.size() - begin);
        // A query that reads another counts on getting the rows of one timestamp together.
        while (begin + rows < batch.size() && batch.times[begin + rows] == batch.times[begin + rows - 1]) ++rows;
        if (rows < batch.size()) {
            slice_ = batch.blank();
            slice_.append(batch, begin, begin + rows);
        }
        const Span took = charge(rows, [&] { input.push(rows < batch.size() ? slice_ : batch); });
        if (took > 100ms) slice_rows_ = std::max<size_t>(1, rows / 4);
        if (took < 25ms && rows >= slice_rows_) slice_rows_ *= 2;
        begin += rows;
    }
}

void Allowance::advance(const Progress& progress, Pipeline& input) {
    if (stopwatch_ == nullptr) return input.advance(progress);
    charge(0, [&] { input.advance(progress); });
}

void Allowance::refuse(const Batch& batch, size_t begin, const Schema& schema) {
    const auto detail = [&] {
        return is_full_ ? fmt::format("the query holds more than query_bytes, {}", limits::query_bytes)
                        : fmt::format("the query takes more than reading_micros, {}, for each reading",
                                      limits::reading_micros);
    };
    for (size_t row = begin; row < batch.size(); ++row)
        if (batch.kept(row)) rejects_.reject(Reason::limit, detail, schema, batch, row);
}

}  // namespace decant
