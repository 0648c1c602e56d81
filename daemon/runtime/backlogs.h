// Gives times to readings that bring none and have waited on their way, so that they are not piled up at the moment of
// their arrival. docs/reference/input.md has the rules.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "daemon/runtime/dataflow.h"

namespace decant {

using StreamRef = std::shared_ptr<const StreamSpec>;

// After a shorter wait, the time of arrival is as good as any.
constexpr Duration least_wait = 2 * second;

// The daemon has given it its time of arrival.
inline bool is_stamped(const Batch& rows, size_t row) {
    return rows.deliveries[row] == delivery::unchecked;
}
bool has_stamped_rows(const Batch& rows);
bool has_steps(const StreamSpec& stream);
// Does the row say anything of a column of STEPS?
bool has_level(const StreamSpec& stream, const Batch& rows, size_t row);

// Is a reading that may have waited so long, and cannot be dated, better left out?
inline bool is_too_vague(const StreamSpec& stream, Duration wait) {
    return wait > minute && !stream.timing.replay;
}

// Counts the periods that one sensor's rows take. Rows with different columns, as from a topic for each, share one.
class PeriodCount {
public:
    // Gives the number of the row's period, from 0.
    int64_t add(const Batch& rows, size_t row);
    [[nodiscard]] int64_t periods() const { return periods_; }
    // How many rows came before the last one in its period.
    [[nodiscard]] int64_t place() const { return place_; }

private:
    uint64_t filled_ = UINT64_MAX;
    int64_t periods_ = 0;
    int64_t place_ = 0;
};

class Backlogs {
public:
    explicit Backlogs(Dataflow& dataflow) : dataflow_(dataflow) {}

    [[nodiscard]] Dataflow& dataflow() const { return dataflow_; }
    // The time of the last reading of the row's sensor; `min_time` if the stream knows none.
    [[nodiscard]] Time last_heard(const StreamSpec& stream, const Batch& rows, size_t row) const;
    // Might the row, by its sensor's silence before it, be part of a sender's buffer?
    [[nodiscard]] bool follows_silence(const StreamSpec& stream, const Batch& rows, size_t row) const;

    // For rows that came together, with no word of how long they have waited.
    void take(const StreamRef& stream, const Batch& rows);

    // Moves a sensor's stamped rows back from `end`, a period apart. They stay after the time that `floor_of` gives
    // for its first row, which is `min_time` for no bound. A sensor for which it gives nothing is left as it is.
    using FloorOf = std::function<std::optional<Time>(size_t row)>;
    static void spread(const StreamSpec& stream, Batch& rows, Time end, const FloorOf& floor_of);

    // Hands the rows on, in order of time. Of the `undated` rows, which are in ascending order, only the levels of
    // STEPS are used, and the rest is counted as `bad_time`.
    void push(const StreamRef& stream, const Batch& rows, std::span<const uint32_t> undated = {},
              const std::string& why = {});
    // Hands the rows on as they are.
    void pass(const StreamRef& stream, const Batch& rows);

private:
    // What a sensor has sent since it came back from a silence, for as long as it sends much faster than planned.
    struct Burst {
        Time last = min_time;
        int64_t usable = 0;  // In periods, as is the silence.
        int64_t silence = 0;
        PeriodCount count{};
    };

    bool is_past_usable(const StreamSpec& stream, const Batch& rows, size_t row);
    void start_bursts(const StreamSpec& stream, const Batch& rows, std::span<const uint32_t> returning);
    void add_levels(const StreamSpec& stream, const Batch& rows, size_t row, const Problem& problem,
                    std::string_view raw, Batch& out);

    Dataflow& dataflow_;
    boost::unordered_flat_map<size_t, Burst> bursts_;  // By `hash_of_sensor`.
};

size_t hash_of_sensor(const StreamSpec& stream, const Batch& rows, size_t row);

}  // namespace decant
