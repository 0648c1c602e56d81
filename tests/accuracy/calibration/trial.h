// Runs one query on noisy readings and on perfect ones, and holds the error bars against the difference.
#pragma once

#include <map>
#include <tuple>

#include "engine/quality/audit.h"
#include "tests/accuracy/calibration/world.h"

namespace decant::calibration {

// The stream is s, with the keys room and sensor, and the measurements v and w. The result is the last measurement; or
// else two conditions, `surely` and `maybe`, that the truth must lie between.
struct Trial {
    std::string name;
    std::string query;
    size_t window = 1;  // The readings of a sensor that one result hangs on.
    bool linear = true;
    std::string true_query{};  // If it is not the same.
    bool extreme = false;
    bool on_what_came = false;  // Its truth is that of the readings that arrived.
    bool counter = false;       // v rises all the time.
    double full_circle = 0;     // For an angle.
    bool null_is_stated = false;
    bool composed = false;
    size_t results_per_window = sensor_count;
    size_t learning = 0;  // The results of so many readings at the start are not judged.
    bool holds_if_skewed = false;

    // Enough for some thousands of independent results.
    [[nodiscard]] size_t seconds() const;
};

struct Result {
    std::tuple<size_t, int64_t, int> place;  // The sensor, the time, and which of the rows that have both.
    double value;
    double bar;
};

struct Run {
    std::vector<Result> results;          // In order of place.
    std::map<AuditTest, double> audited;  // The coverage that the query's own tests found.
};

// Without `noisy`, the truth.
Run run_query(const Trial& trial, const Conditions& conditions, const World& world, bool noisy);

struct Score {
    size_t results = 0;
    double coverage = 0;
    double width = 0;  // The mean half-width, over the 99th percentile of the error.
};

Score score(const Trial& trial, const std::vector<Result>& results, const std::vector<Result>& truths);

}  // namespace decant::calibration
