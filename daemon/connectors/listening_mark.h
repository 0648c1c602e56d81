// The time up to which a source has had all its input, kept among the source offsets. After a restart it says how long
// readings without timestamps may have waited. A source that has never had such a reading writes nothing.
#pragma once

#include "daemon/runtime/dataflow.h"

namespace decant {

class ListeningMark {
public:
    ListeningMark(Dataflow& dataflow, const std::string& source, std::string stream)
        : dataflow_(dataflow), key_("heard " + source), stream_(std::move(stream)) {}

    // `min_time` if there is none.
    [[nodiscard]] Time time() const {
        const auto found = dataflow_.offsets().find(key_);
        if (found == dataflow_.offsets().end()) return min_time;
        return std::clamp(parse_integer(found->second, Comma::decimal).value_or(0), Time{0}, latest_time);
    }

    void set(Time until) { dataflow_.commit_offsets({{key_, std::to_string(until)}}); }

    // For a source that waits for input. It writes only once the mark is off by `slack`.
    void keep_up(Time until, Duration slack = 10 * second) {
        const auto& streams = dataflow_.catalog().streams;
        const Time marked = time();
        const bool is_needed = streams.contains(stream_) && streams.at(stream_)->timing.stamped_on_arrival;
        if (until != min_time && (marked == min_time ? is_needed : std::abs(until - marked) > slack)) set(until);
    }

private:
    Dataflow& dataflow_;
    std::string key_;
    std::string stream_;
};

}  // namespace decant
