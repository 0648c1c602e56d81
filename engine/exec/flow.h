// The events that flow from a stream through its queries: rows, the progress of time, and word of lost rows.
#pragma once

#include <optional>
#include <string_view>

#include "engine/data/batch.h"

namespace decant {

// Progress may be told less often than it happens. But it is always told before a row that is behind the watermark,
// and at every sweep, so results never depend on how rows were cut into batches.
struct Progress {
    // Rows before this are no longer waited for. It goes back only when the stream drops a wrong clock.
    Time watermark = min_time;
    // Windows that started by this time stay closed once they have closed, even if the watermark goes back.
    Time sealed = min_time;
    // The watermark of the stream itself, which stages do not hold back. Silence is measured against it.
    Time stream_watermark = min_time;
    bool flush = false;  // Close everything now.
    bool last = false;   // With `flush`: all the other streams are ending too.
    bool sweep = false;  // Drop the state of forgotten sensors, and `keep` the keys of all others.
    // In a rerun of a live stream: the readings before this time are known, so a stage loses nothing by waiting for
    // them.
    Time known_until = min_time;

    void persist(Archive& archive) {
        archive(1, watermark, 2, sealed, 3, stream_watermark, 4, flush, 5, last, 6, sweep);
    }
};

// Rows that a limit has taken out of the flow. It is told at once, so it may overtake rows that wait in a stage.
struct Loss {
    std::optional<std::string_view> key;  // Nothing, if they may be any sensor's.
    Time start;
    Time end;     // Just after the last.
    double rows;  // 0 if their number is not known, or if the rows that follow show it in their completeness.

    static Loss of_row(const Batch& batch, size_t row) {
        return {batch.keys->key(batch.sensors[row]), batch.times[row], batch.times[row] + 1, 1};
    }
};

class Receiver {
public:
    virtual ~Receiver() = default;
    // The batch and its keys are valid during the call only.
    virtual void push(const Batch& batch) = 0;
    virtual void advance(const Progress& progress) = 0;
    virtual void lose(const Loss& /*loss*/) {}
    // As of the last progress, a row before this is too late to be of any use here.
    [[nodiscard]] virtual Time oldest_usable() const { return min_time; }
    // Progress must be told as soon as the stream's watermark reaches this, and not at the end of the batch.
    [[nodiscard]] virtual Time next_call() const { return max_time; }
};

}  // namespace decant
