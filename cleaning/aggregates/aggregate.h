// What an aggregate is given, and what it gives back. Completeness and amount follow one rule for all of them; each
// works out its own value and errors in `finish`. docs/reference/quality.md explains the rules.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/data/batch.h"
#include "engine/exec/window_grid.h"
#include "engine/plan/effect.h"
#include "engine/quality/blocks.h"
#include "engine/quality/kernels.h"
#include "engine/quality/level.h"

namespace decant {

constexpr size_t no_field = SIZE_MAX;
constexpr uint32_t no_slot = UINT32_MAX;

// One usable value.
struct Sample {
    Time time = 0;
    Measurement measurement;
    double second = 1;  // The aggregate's second column, if it has one.

    void persist(Archive& archive) { archive(1, time, 2, measurement, 3, second); }
};

// Sums over the rows of a window, for one column.
struct Tally {
    // The next four counts are of the rows as they were before any SAMPLE.
    double received = 0;  // Rows that had the column, usable or not.
    double unwanted = 0;
    double present = 0;  // Usable.
    double completeness = 0;

    double used = 0;  // Rows.
    double amount = 0;
    // In the sums below, each row counts with its weight.
    double weights = 0;
    double squares = 0;
    double accuracy = 0;
    double lasting = 0;         // The sum of the lasting errors' standard deviations.
    double variance = 0;        // The sum of variances, young rows left out.
    double young_squares = 0;   // The sum of the young rows' squared weights.
    double young_variance = 0;  // Not a sum: the variance of the newest young row.

    void merge(const Tally& later);
    [[nodiscard]] bool is_young() const { return young_squares == squares; }
    [[nodiscard]] double mean_variance() const {
        return is_young() ? young_variance : variance / (squares - young_squares);
    }
    [[nodiscard]] bool is_thinned() const { return present > used; }
    void persist(Archive& archive) {
        archive(1, received, 2, unwanted, 3, present, 4, completeness, 5, used, 6, amount, 7, weights, 8, squares, 9,
                accuracy, 10, lasting, 11, variance, 12, young_squares, 13, young_variance);
    }
};

// What the stage knows about a window that is closing.
struct WindowFacts {
    SensorId owner = 0;            // The sensor, or the group.
    std::string_view key{};        // The sensor's.
    uint32_t next_slot = no_slot;  // That of the pane which starts where the window ends, if its first instant counts.
    Window span{};
    Time next_start = max_time;
    double period_ns = 0;
    double planned = 0;            // Rows that the period calls for; across sensors, the members of the group.
    double shortfall = 0;          // Rows that a window of ROWS was closed without.
    std::optional<double> lost{};  // Set if a limit has cost it rows: their number, or 0 if that is not known.
    double overlap = 1;            // Windows that each row is in.
    bool by_rows = false;  // The window is made of the rows that came, so only nulls and rejects are missing from it.
    // After SAMPLE, the blocks do not end where the window does:
    double stretch = 1;  // The window's length over theirs.
    double misfit = 0;   // The squares of the two differences, as shares of their length.

    bool across_sensors = false;
    double reporting = 0;    // The members that have ever given a value,
    double long_absent = 0;  // and of those, the ones that have not lately.
};

// What an aggregate remembers of a sensor or a group from one window to the next.
struct Memory {
    double last = null_real;
    Time last_time = min_time;
    ExcessVariance signal;
    float bias = 0;  // A quantile's usual bias; for a sum or a count, the share of lost rows; a slope's squared change.
    float estimates = 0;  // The windows that `bias` is a mean of.
    float spreads = 0;    // Windows that had several values.
    Reach reach;

    void learn_bias(double seen, float memory_in_windows) {
        constexpr double largest = std::numeric_limits<float>::max();
        estimates = std::min(estimates + 1, memory_in_windows);
        bias = static_cast<float>(std::clamp(bias + ((seen - bias) / estimates), -largest, largest));
    }
    void persist(Archive& archive) {
        archive(1, last, 2, last_time, 3, signal, 4, bias, 5, estimates, 6, spreads, 7, reach);
    }
};

struct Evidence {
    const Tally& tally;
    const WindowFacts& facts;
    const Level& level;
    Memory& memory;
    double parameter;
    double missing;  // Values that should be in the window and are not.
    // What the errors' relation to each other does to the variance of the result, and of a step between two rows.
    double gain;
    double step_gain;
    double in_band;  // Those of the missing that DEADBAND dropped.
    bool accuracy_wanders;
};

struct Estimate {
    double value = null_real;
    double accuracy = 0;
    double variance = 0;  // The variance that the noise of the values causes.
    double lasting = 0;
    double from_gaps = 0;  // The variance that missing values cause.
    bool is_long_tailed = false;
};

// The rule for any weighted sum of the window's values, given the sums of the weights' sizes and of their squares.
Estimate weighted_sum(double value, double sizes, double squares, const Evidence& evidence);

struct AggregateKind;

struct AggregateSpec {
    const AggregateKind* kind = nullptr;
    size_t field = no_field;  // None: every row counts.
    size_t second_field = no_field;
    size_t quality_field = no_field;  // For count(*): the column that tells how complete a row is.
    size_t plain_field = no_field;    // For `first` and `last`: the column, not REAL, whose value is wanted.
    double parameter = 0;
    bool across_sensors = false;
    bool shared = false;  // Across sensors: they may all have the same error.
    bool banded = false;  // DEADBAND has dropped rows, which the result should stand for too.
    bool accuracy_wanders = false;
    bool gives_angle = false;
};

struct Outcome {
    Cell cell;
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
    virtual void finish(std::span<const uint32_t> slots, const WindowFacts& facts, Outcome& outcome) = 0;
    // Good until the next call.
    virtual Memory& memory_of(SensorId owner) = 0;
    virtual void forget(SensorId owner, std::string_view key) = 0;
    // Writes or reads a frame of its own.
    virtual void persist(Archive& archive) = 0;

    size_t capacity = SIZE_MAX;  // The values that a slot may store before it sums them up.
};

// An aggregate and its traits. The rest of Decant asks these, and never the name.
struct AggregateKind {
    enum class Second : uint8_t { none, share, optional_weight };  // What its second argument is.

    std::string name;  // Its name in queries, which also names its frame in a snapshot.
    // The kind of signal that it is made for. The one for `level` also serves the kinds that have none of their own.
    SignalKind signal = SignalKind::level;
    uint32_t state_version = 1;
    Second second = Second::none;
    double parameter = 0;  // The share of a quantile; 1 for the last of the values, and 0 for the first.
    bool stores_values = false;
    bool biased = false;          // Noise tends to move it one way.
    bool counts = false;          // It takes * or any type, gives a whole number, and is 0 in an empty window.
    bool keeps_integers = false;  // Whole numbers give a whole number.
    bool is_circular = false;     // Its values are directions, which have no median to be compared with.
    bool ends_on_edge = false;    // A reading on a window's edge closes the window before it.
    // In a MERGE: the aggregate that first makes one value of each sensor's rows. Empty if it needs a single sensor.
    std::string within_sensor{};
    Lineage::Kind lineage = Lineage::Kind::other;  // For the optimizer's forecast.
    Kernel kernel = Kernel::box;
    std::string quality_rule{};
    std::unique_ptr<Accumulators> (*make)(const AggregateSpec&, const Level&) = nullptr;
};

uint32_t aggregates_fingerprint(const std::vector<AggregateSpec>& specs);

std::vector<AggregateKind> sums_and_means();
std::vector<AggregateKind> extremes_and_ends();
std::vector<AggregateKind> stored_aggregates();
AggregateKind increase_aggregate();
AggregateKind held_average();
// `first` or `last`, for a spec that has a `plain_field`.
std::unique_ptr<Accumulators> make_plain_end(const AggregateSpec& spec);

}  // namespace decant
