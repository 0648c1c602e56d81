// How each limit stands, and why, or what it waits for.
#include <fmt/format.h>

#include "optimizer/control/tuner.h"

namespace decant {
namespace {

constexpr const char* has_no_bound = "too many rows have no bound at all, as those of a stuck sensor";

}  // namespace

LimitReport Tuner::report(size_t limit) const {
    const Limit& wanted = goal_.limits[limit];
    if (wanted.term.is_of_rows()) return report_of_rows(limit);
    if (wanted.is_total()) return report_of_total(limit);
    const std::vector<double> rates = rows_per_second();
    if (wanted.term.is_flow() && is_null(rates.back()))
        return {{}, TuningStatus::warming, "it waits for rows, to tell their rate"};
    const double figure = figure_of_plan(wanted.term, *graph_, rates, live_.parameters().values, row_bytes());
    const LimitReport report{{figure}, TuningStatus::met};
    return wanted.is_kept_by(figure) ? report : broken(limit, report);
}

LimitReport Tuner::report_of_rows(size_t limit) const {
    const Limit& wanted = goal_.limits[limit];
    if (is_feed_silent()) return {{}, TuningStatus::unmet, "every sensor is silent"};
    if (monitor_.lacks_values(limit)) return {{}, TuningStatus::unmet, "the recent rows have no value"};
    LimitReport report{monitor_.standing(limit), TuningStatus::met, {}, monitor_.offenders(limit)};
    const double rows = report.standing.rows;
    const std::optional<LimitReport>& before = before_swap_[limit];
    if (before && rows < fewest_rows / 2) {
        if (before->status == TuningStatus::met && report.standing.kept == rows) return *before;
        // The swap may have been for another limit.
        if (before->status == TuningStatus::unmet && report.standing.kept == 0 && !why_unmet(limit, *before).empty())
            return *before;
        return {before->standing, TuningStatus::tuning,
                fmt::format("it waits for {} more rows of the new setting", (fewest_rows / 2) - rows)};
    }
    if (!before && rows < fewest_rows)
        return {report.standing, TuningStatus::warming, fmt::format("it waits for {} more rows", fewest_rows - rows)};
    if (wanted.is_kept_by(report.standing.figure) && report.offenders.empty()) return report;
    if (wanted.term.aspect == Aspect::confidence && monitor_.is_early())
        return {report.standing, TuningStatus::warming, "it waits for the noise to be learned"};
    return broken(limit, report);
}

// The figure is the rate that the present period will come to.
LimitReport Tuner::report_of_total(size_t limit) const {
    const Limit& wanted = goal_.limits[limit];
    const Allowance::Total* total = allowance_.total_of(wanted);
    const double expected = total != nullptr ? pacer_.expected(*total) : null_real;
    if (total == nullptr) return {{}, TuningStatus::warming, "it waits for the first reading"};
    const double cap = wanted.value * to_seconds(wanted.per);
    const bool is_over = total->dropped > 0 || total->spent > cap * (1 + 1e-9);
    const bool is_early = allowance_.rows() < fewest_rows && pacer_.clock() - total->since < total->per / 24;
    if (!is_over && (is_null(expected) || is_early))
        return {{}, TuningStatus::warming, "it waits for rows, to tell their rate", {}, total};
    const double dropped = total->dropped * (total->aspect == Aspect::bytes ? allowance_.row_bytes() : 1);
    const double figure = (std::fmax(expected, total->spent) + dropped) / total->share() / to_seconds(total->per);
    const double highest = wanted.term.aspect == Aspect::volume ? ceiling_ : 1;
    // The pacer ends a period at its coarsest to spare the last rows, which is no sign that it will fail.
    const bool keeps_pace = is_paced() && (level_ < highest || expected <= cap);
    if (!is_over && (keeps_pace || wanted.is_kept_by(figure)))
        return {{std::min(figure, wanted.value)}, TuningStatus::met, {}, {}, total};
    return broken(limit, {{figure}, TuningStatus::met, {}, {}, total});
}

LimitReport Tuner::broken(size_t limit, LimitReport report) const {
    report.reason = why_unmet(limit, report);
    report.status = report.reason.empty() ? TuningStatus::tuning : TuningStatus::unmet;
    if (report.status == TuningStatus::unmet) return report;
    if (sleep_ && !can_search())
        report.reason = sleep_->is_learning() ? "it waits for readings enough to tell how rough each signal is"
                                              : "it waits for readings at a shorter period";
    else if (under_way_)
        report.reason = "it waits for the search that is under way";
    else if (last_.needs_longer_partition || last_.expects.empty())
        report.reason = "it waits for more data, to try the settings that look better";
    else
        report.reason = "it waits for the next round";
    return report;
}

// Empty if it may yet be met.
std::string Tuner::why_unmet(size_t limit, const LimitReport& report) const {
    if (report.total != nullptr && report.total->dropped > 0)
        return fmt::format("the total is spent, and {} rows have been dropped", report.total->dropped);
    if (pinned_.empty()) return "the query has no AUTO to tune";
    if (paused_) return "tuning is paused";
    if (!can_search() && !sleep_ && !is_paced()) return "every AUTO is pinned";
    const auto searched = std::ranges::find(searched_limits_, limit);
    if (searched == searched_limits_.end())
        return level_ < 1 && level_ >= ceiling_ ? "no coarser setting keeps the limits before it"
                                                : "even the coarsest setting in range sends too much";
    const std::vector<Offender>& offenders = report.offenders;
    if (!offenders.empty() && std::ranges::all_of(offenders, [](const Offender& one) { return one.figure == unknown; }))
        return has_no_bound;
    if (level_ > 0 &&
        (!mirror_ || wanted_.values != live_.parameters().values || wanted_.own != live_.parameters().own))
        return "a finer setting would not keep the total";
    if (can_search()) return why_no_search_helps(static_cast<size_t>(searched - searched_limits_.begin()));
    const size_t sleep = graph_->sleep_parameter();
    if (!sleep_) return "no AUTO is left that could keep it";
    const Aspect aspect = goal_.limits[limit].term.aspect;
    if (aspect != Aspect::confidence && aspect != Aspect::error && aspect != Aspect::amount &&
        aspect != Aspect::timeliness)
        return "the periods of the devices are not chosen by it";
    const auto is_awake = [&](std::string_view key) {
        return wanted_.of(key)[sleep] >= graph_->plan().tunables[sleep].highest;
    };
    const bool are_awake = offenders.empty() ? wanted_.own.empty() && is_awake("")
                                             : std::ranges::all_of(offenders, is_awake, &Offender::key);
    return are_awake && !sleep_->is_learning() ? "the devices send all the readings that they may" : "";
}

std::string Tuner::why_no_search_helps(size_t searched) const {
    if (const Duration set = goal_.options.partition;
        set > 0 && last_.expects.empty() && mirror_->length() > 0 &&
        overreach(genome().describe(live_.parameters().values), to_seconds(set)) > 0)
        return "the PARTITION is too short for three results";
    if (const auto& figures = last_.chosen.figures;
        searched < figures.size() && !std::isfinite(figures[searched].usual) && !monitor_.is_early())
        return is_null(figures[searched].usual) ? "the recent rows have no value" : has_no_bound;
    if (searched >= last_.infeasible.size() || !last_.infeasible[searched]) return {};
    const bool gives_way = searched > 0 && std::ranges::count(last_.expects, true) > 0;
    const char* bound = mirror_->is_full() ? "that the mirror has room for" : "in range";
    if (goal_.options.partition > 0) bound = "that fits the PARTITION";
    return fmt::format("on the present data no setting {} keeps it{}, so the closest runs", bound,
                       gives_way ? " beside the limits before it" : "");
}

}  // namespace decant
