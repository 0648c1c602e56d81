// What REQUIRE, MINIMIZE and TUNE ask of a query.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/result.h"
#include "engine/data/time.h"

namespace decant {

// The aspects up to `quality_window` belong to a column.
enum class Aspect : uint8_t {
    accuracy,
    confidence,
    completeness,
    amount,
    quality_window,
    timeliness,
    granularity,
    volume,
    work,
};

constexpr std::array<std::string_view, 9> aspect_names{"accuracy",    "confidence",     "completeness",
                                                       "amount",      "quality_window", "timeliness",
                                                       "granularity", "volume",         "work"};

// Times are in seconds, and volume and work in values a second.
struct Term {
    static constexpr size_t no_field = SIZE_MAX;

    Aspect aspect = Aspect::volume;
    size_t field = no_field;
    std::string text{};

    [[nodiscard]] std::string_view name() const { return aspect_names.at(static_cast<size_t>(aspect)); }
    [[nodiscard]] bool more_is_better() const { return aspect == Aspect::completeness || aspect == Aspect::amount; }
    [[nodiscard]] bool is_time() const { return aspect == Aspect::timeliness || aspect == Aspect::granularity; }
    [[nodiscard]] bool is_flow() const { return aspect == Aspect::volume || aspect == Aspect::work; }
    [[nodiscard]] bool is_of_rows() const { return !is_flow() && aspect != Aspect::quality_window; }
};

struct Limit {
    Term term;
    double value = 0;
    Duration per = second;  // The unit that a flow was written in.
    Span span{};

    // Rounding must not break a limit that is met exactly.
    [[nodiscard]] bool is_kept_by(double figure) const {
        return term.more_is_better() ? figure >= value * (1 - 1e-9) : figure <= value * (1 + 1e-9);
    }
    // The figure as a statement would spell it, to so many digits.
    [[nodiscard]] std::string figure_text(double figure, int digits = 3) const;
    [[nodiscard]] std::string text() const;
};

struct Objective {
    Term term;
    double weight = 1;
};

struct Objectives {
    std::vector<Objective> terms;
    bool pareto = false;
};

struct TuningOptions {
    enum class Method : uint8_t { guided, qes, montecarlo };
    enum class Mode : uint8_t { automatic, batch, continuous };

    Method method = Method::guided;
    Mode mode = Mode::automatic;
    Duration partition = 0;  // 0: it follows from the plan.
    size_t replays = 0;      // The replays of one search. 0: the number of parameters decides.
    size_t parents = 5;
    size_t children = 20;
    uint64_t seed = 1;
};

constexpr std::array<std::string_view, 3> tuning_method_names{"guided", "qes", "montecarlo"};
constexpr std::array<std::string_view, 3> tuning_mode_names{"auto", "batch", "continuous"};

struct Goal {
    std::vector<Limit> limits;  // The last gives way first.
    Objectives objectives;
    TuningOptions options;

    [[nodiscard]] bool empty() const { return limits.empty() && objectives.terms.empty(); }
};

// The clauses of one statement. Each that is there replaces the query's.
struct GoalClauses {
    std::optional<std::vector<Limit>> limits;
    std::optional<Objectives> objectives;
    std::optional<TuningOptions> options;

    [[nodiscard]] Goal applied_to(const Goal& goal) const {
        return {limits.value_or(goal.limits), objectives.value_or(goal.objectives), options.value_or(goal.options)};
    }
};

// A limit on rows is met when this share of the last so many keeps it.
constexpr double required_share = 0.95;
constexpr size_t judged_rows = 200;

}  // namespace decant
