// What REQUIRE, MINIMIZE and TUNE ask of a query.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/result.h"
#include "engine/data/time.h"
#include "engine/state/archive.h"

namespace decant {

// The aspects up to `quality_window` belong to a column.
enum class Aspect : uint8_t {
    accuracy,
    confidence,
    completeness,
    amount,
    error,
    quality_window,
    timeliness,
    granularity,
    volume,
    work,
    rows,
    bytes,
};

constexpr std::array<std::string_view, 12> aspect_names{"accuracy", "confidence",     "completeness", "amount",
                                                        "error",    "quality_window", "timeliness",   "granularity",
                                                        "volume",   "work",           "rows",         "bytes"};

// Times are in seconds, and flows in values, rows or bytes a second.
struct Term {
    static constexpr size_t no_field = SIZE_MAX;

    Aspect aspect = Aspect::volume;
    size_t field = no_field;
    std::string text{};
    Span span{};

    [[nodiscard]] std::string_view name() const { return aspect_names.at(static_cast<size_t>(aspect)); }
    [[nodiscard]] bool more_is_better() const { return aspect == Aspect::completeness || aspect == Aspect::amount; }
    [[nodiscard]] bool is_time() const { return aspect == Aspect::timeliness || aspect == Aspect::granularity; }
    [[nodiscard]] bool is_flow() const { return aspect >= Aspect::volume; }
    [[nodiscard]] bool is_of_rows() const { return !is_flow() && aspect != Aspect::quality_window; }
    void persist(Archive& archive) { archive(1, aspect, 2, field, 3, text); }
};

// Largest first. A KB is 1,000 bytes, as carriers count, so that a cap is never wider than the one that was meant.
constexpr std::array<std::pair<std::string_view, double>, 7> byte_units{
    {{"GiB", 0x1p30}, {"GB", 1e9}, {"MiB", 0x1p20}, {"MB", 1e6}, {"KiB", 0x1p10}, {"KB", 1e3}, {"B", 1}}};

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
    // It is about all that the query sends in each hour or day.
    [[nodiscard]] bool is_total() const { return term.is_flow() && term.aspect != Aspect::work && per >= hour; }
    void persist(Archive& archive) { archive(1, term, 2, value, 3, per); }
};

struct Objective {
    Term term;
    double weight = 1;

    void persist(Archive& archive) { archive(1, term, 2, weight); }
};

struct Objectives {
    std::vector<Objective> terms;
    bool pareto = false;

    void persist(Archive& archive) { archive(1, terms, 2, pareto); }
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
    bool per_sensor = false;

    void persist(Archive& archive) {
        archive(1, method, 2, mode, 3, partition, 4, replays, 5, parents, 6, children, 7, seed, 8, per_sensor);
    }
};

constexpr std::array<std::string_view, 3> tuning_method_names{"guided", "qes", "montecarlo"};
constexpr std::array<std::string_view, 3> tuning_mode_names{"auto", "batch", "continuous"};

struct Goal {
    std::vector<Limit> limits;  // The last gives way first.
    Objectives objectives;
    TuningOptions options;
    double row_bytes = 0;  // What the sinks have lately written for each row.

    [[nodiscard]] bool empty() const { return limits.empty() && objectives.terms.empty(); }
    void persist(Archive& archive) { archive(1, limits, 2, objectives, 3, options, 4, row_bytes); }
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
