// No reading vanishes: one that is not used is reported here, with its reason.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "engine/data/batch.h"

namespace decant {

enum class Reason : uint8_t {
    malformed,  // The line does not follow its format.
    truncated,  // The connection closed in the middle of it.
    too_long,
    unknown_stream,
    bad_time,
    bad_value,
    ahead,  // The reading jumped beyond MAX AHEAD, and the feed went on at the old time.
    late,
    limit,  // A table or a buffer is full.
    point,
    incomplete,  // Too few rows came to fill a window that must be full.
    outlier,
    repeat,    // An earlier delivery has brought the same reading.
    over_cap,  // The query has sent all that its limit on rows or bytes allows.
};

constexpr std::array<std::string_view, 14> reason_names{
    "malformed", "truncated", "too_long", "unknown_stream", "bad_time", "bad_value", "ahead",
    "late",      "limit",     "point",    "incomplete",     "outlier",  "repeat",    "over_cap"};

constexpr std::string_view reason_name(Reason reason) {
    return reason_names.at(static_cast<size_t>(reason));
}

// What sys.health says of a sensor. Stored: add to the end only.
enum class HealthEvent : uint8_t { silent, stuck, shifted, outvoted, recovered, forgotten, spiking };

constexpr std::array<std::string_view, 7> health_event_names{"silent",    "stuck",     "shifted", "outvoted",
                                                             "recovered", "forgotten", "spiking"};

struct HealthNotice {
    HealthEvent event;
    Time time;
    std::string key;
    std::string column;  // Empty for the sensor as a whole.
    std::string detail;
};

// A stage has given one value a cause. It is counted under that, and no longer under the one that it had.
struct CauseChange {
    std::string_view key;
    std::string_view column;
    Cause before;
    Cause now;
};

// Takes rows that were decoded and then refused, and what a stage finds out about a sensor.
class RowRejects {
public:
    virtual ~RowRejects() = default;
    // `detail` is called only if somebody is going to read it.
    virtual void reject(Reason reason, const std::function<std::string()>& detail, const Schema& schema,
                        const Batch& batch, size_t row) = 0;
    // For a row that fails a POINT. One query may have several, and each is counted by itself.
    virtual void reject_by_rule(const std::string& rule, const Schema& schema, const Batch& batch, size_t row) {
        reject(Reason::point, [&] { return rule; }, schema, batch, row);
    }
    virtual void notice(const HealthNotice& /*notice*/) {}
    // What has been given for this sensor from `from` on was right at the time. Its reading at `to` allows better.
    virtual void revisit(const Schema& /*schema*/, std::string_view /*key*/, Time /*from*/, Time /*to*/) {}
    virtual void count(const CauseChange& /*change*/) {}
};

}  // namespace decant
