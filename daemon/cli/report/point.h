// What a report keeps of each value. A series is one column of one sensor.
#pragma once

#include "engine/data/cause.h"
#include "engine/data/keys.h"
#include "engine/data/time.h"

namespace decant {

enum class ValueFate : uint8_t {
    measured,
    repaired,
    blanked,
    missing,   // It was null from the start.
    rejected,  // With its row.
    omitted,   // On purpose, so it is no loss.
};

// Two of QARTOD's grades. The others need no mark.
enum class Alarm : uint8_t { none, suspect, fail };

// It is packed, since there is one on disk for every value of the run.
struct CleanPoint {
    Time time;
    double value;
    float bar;  // Infinite if it has no bound.
    float completeness;
    float period_ns;  // 0 if there is no plan.
    uint32_t series : 20;
    ValueFate fate : 3;
    Alarm alarm : 2;
    Cause cause : 6;

    [[nodiscard]] bool has_value() const { return fate == ValueFate::measured || fate == ValueFate::repaired; }
    // The sensor sent something, whatever has become of it.
    [[nodiscard]] bool has_come() const { return fate != ValueFate::missing && cause != Cause::filled; }
};

static_assert(sizeof(CleanPoint) == 32);

struct RawPoint {
    Time time;
    double value;
    SensorId sensor;
    uint32_t field;
};

}  // namespace decant
