// What an aggregate is given, and what it gives back. Completeness and amount follow one rule for all of them; each
// works out its own value and errors in `finish`.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/data/batch.h"
#include "engine/exec/window_grid.h"
#include "engine/quality/level.h"

namespace decant {

constexpr size_t no_field = SIZE_MAX;
constexpr uint32_t no_slot = UINT32_MAX;

// One usable value.
struct Sample {
    Time time = 0;
    Measurement measurement;
    double weight = 1;  // The aggregate's second column, if it has one.
};

// Sums over the rows of a window, for one column.
struct Tally {
    double received = 0;  // Rows that had the column, usable or not.
    double unwanted = 0;
    double used = 0;
    double completeness = 0;
    double amount = 0;
    double accuracy = 0;
    double variance = 0;
    double long_run = 0;
    double deviation = 0;  // The sum of the square roots of the variances.

    void merge(const Tally& other);
    [[nodiscard]] double mean_variance() const { return variance / used; }
    [[nodiscard]] double mean_long_run() const { return long_run / used; }
};

// What the stage knows about a window that is closing.
struct WindowFacts {
    SensorId owner = 0;  // The sensor, or the group.
    Window span{};
    Time next_start = doomsday;
    double period_ns = 0;
    double planned = 0;    // Rows that the period calls for; across sensors, the members of the group.
    double shortfall = 0;  // Rows that a window of ROWS was closed without.
    double overlap = 1;    // Windows that each row is in.
    bool across_sensors = false;
    double reporting = 0;  // Across sensors: the members that have ever given a value.
};

// What an aggregate remembers of a sensor or a group from one window to the next.
struct Memory {
    double last = null_real;
    double last_variance = 0;
    double spread = 0;
    double spread_weight = 0;
};

struct Evidence {
    const Tally& tally;
    const WindowFacts& facts;
    const Level& level;
    Memory& memory;
    double parameter;
    bool learning_noise;
    double missing;  // Values that should be in the window and are not.
};

struct Estimate {
    double value = null_real;
    double accuracy = 0;
    double variance = 0;
    // `unknown` marks an error that may have the same sign every time, and so does not average out.
    double long_run = 0;
};

// The rule for any weighted sum of the window's values, given the sums of the weights' sizes and of their squares.
Estimate weighted_sum(double value, double sizes, double squares, const Evidence& evidence);

struct AggregateKind;

struct AggregateSpec {
    const AggregateKind* kind = nullptr;
    size_t field = no_field;  // None: every row counts.
    size_t weight_field = no_field;
    size_t quality_field = no_field;  // Without `field`: the one that tells how complete a row is.
    double parameter = 0;
    bool learning_noise = false;
    bool across_sensors = false;
};

struct Outcome {
    Measurement measurement;
    bool had_values = false;
    bool had_rows = false;
};

// The running states of one aggregate, in numbered slots. A window is one slot, or several put together.
class Accumulators {
public:
    virtual ~Accumulators() = default;
    // Empties the slot, which is at most one past those that exist.
    virtual void reset(uint32_t slot) = 0;
    // `slots` has one for each row from `first_row` on, or `no_slot` to leave the row out.
    virtual void add(const Batch& batch, size_t first_row, std::span<const uint32_t> slots) = 0;
    virtual Outcome finish(std::span<const uint32_t> slots, const WindowFacts& facts) = 0;
    virtual void forget(SensorId owner) = 0;
    virtual void persist(Archive& archive) = 0;
};

struct AggregateKind {
    enum class Second : uint8_t { none, share, optional_weight };

    std::string name;
    Second second = Second::none;
    double parameter = 0;
    bool stores_values = false;
    // In a MERGE: the aggregate that first makes one value of each sensor's rows. Empty if it needs a single sensor.
    std::string within_sensor{};
    std::string quality_rule{};
    std::unique_ptr<Accumulators> (*make)(const AggregateSpec&, const Level&) = nullptr;
};

std::vector<AggregateKind> running_aggregates();
std::vector<AggregateKind> stored_aggregates();

}  // namespace decant
