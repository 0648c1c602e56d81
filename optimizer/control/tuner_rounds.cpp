// When a query's rounds run, on which rows, and what comes of them.
#include <cmath>
#include <fmt/format.h>

#include "optimizer/control/tuner.h"

namespace decant {

void Tuner::reset_rounds() {
    last_ = {};
    rollback_guard_.reset();
    margin_factor_ = 1;
    under_way_ = has_saved_ = false;
    due_ = wants_search_ = true;
    dwell_until_ = last_whole_round_ = min_time;
}

bool Tuner::can_search() const {
    return mirror_ && !paused_ && !recording_only_ &&
           std::ranges::count(fixed_in_rounds(), std::optional<double>()) > 0;
}

double Tuner::longest_reach_s(const Genome& genome) const {
    ParameterValues values;
    for (const Tunable& tunable : graph_->plan().tunables)
        values.push_back(tunable.unit == Tunable::Unit::share ? tunable.lowest : tunable.highest);
    return genome.describe(values).reach_s;
}

// Four partitions for the longest setting, so that an ALTER need not wait. But fresh memory costs ingest more than the
// copying does, so in a hurry it is four for twice the present one. A front needs all settings at once.
Duration Tuner::history_wanted(Duration needed, Duration longest) const {
    if (recording_only_) return longest_duration;
    if (goal_.options.per_sensor) return 2 * needed;
    const bool is_sparing = high_rate_ && mirror_->one_in() > 1 && !goal_.objectives.pareto;
    return 4 * (is_sparing ? std::min(2 * needed, longest) : longest);
}

void Tuner::step_rounds(size_t most_bytes) {
    if (!mirror_ || !mirror_->take_cut() || mirror_->length() == 0) return;
    const bool per_sensor = goal_.options.per_sensor;
    const Genome genes = genome();
    const Setting running = genes.describe(wanted_.values);
    const auto length_for = [&](double reach_s) { return partition_length(goal_.options, reach_s, calibration_); };
    const Duration longest = std::min(length_for(longest_reach_s(genes)), longest_duration / 4);
    const Duration needed =
        std::min(recording_only_ ? longest : length_for(std::max(running.reach_s, calibration_.wanted_reach_s)),
                 longest_duration / 4);
    const Duration length = per_sensor ? needed : length_for(running.reach_s);
    mirror_->trim((per_sensor ? 1 : 2) * needed, history_wanted(needed, longest), most_bytes);
    const Duration near_term = std::min(length, std::max(mirror_->length(), duration_of(6 * running.reach_s)));
    mirror_->set_cut_interval(recording_only_ ? std::max(mirror_->length() / 32, goal_.options.partition / 2)
                                              : near_term / (per_sensor ? 24 : 8));
    check_rollback();
    if (per_sensor) {
        constexpr Duration whole_rounds_in_a_partition = 5;
        if (last_whole_round_ != min_time &&
            (mirror_->end() < last_whole_round_ ||
             mirror_->end() - last_whole_round_ >= near_term / whole_rounds_in_a_partition))
            last_whole_round_ = min_time;
        const bool is_urgent = monitor_.has_missed() && mirror_->end() >= last_round_ + (near_term / 24);
        due_ = due_ || last_whole_round_ == min_time || is_urgent;
    } else {
        due_ = due_ || is_due(running, near_term);
    }
}

// By limit of the search. Rows that the pacer has made coarser say nothing of the setting that the search wants.
std::vector<double> Tuner::live_figures() const {
    return collect(searched_limits_, [&](size_t limit) {
        const Limit& wanted = goal_.limits[limit];
        if (!wanted.term.is_of_rows() || wanted_.values != live_.parameters().values) return null_real;
        const Compliance standing = monitor_.standing(limit);
        const bool is_clear = standing.rows >= 2 * fewest_rows || (standing.rows > 0 && standing.kept == 0);
        if (!is_clear) return null_real;
        if (!wanted.is_kept_by(standing.figure)) return standing.figure;
        for (const Offender& offender : monitor_.offenders(limit))
            if (offender.figure != unknown) return offender.figure;
        return standing.figure;
    });
}

// A round is due twice in a partition's time, and sooner while a limit is broken that may yet be kept.
bool Tuner::is_due(const Setting& running, Duration length) const {
    if (last_round_ == min_time || mirror_->end() < last_round_) return true;
    const std::vector<double> live = live_figures();
    bool urgent = last_.expects.size() < live.size();
    for (size_t i = 0; i < live.size() && !urgent; ++i)
        urgent = !is_null(live[i]) && !searched_goal_.limits[i].is_kept_by(live[i]) && !last_.infeasible[i];
    return mirror_->end() - last_round_ >= std::max(duration_of(running.reach_s), urgent ? 0 : length / 2);
}

RoundInput Tuner::round_input() const {
    std::vector<double> shares;
    const auto rows_at = [&](size_t node) { return static_cast<double>(gauge_at(node).rows()); };
    for (const Node& node : graph_->nodes())
        shares.push_back(node.in_head() ? rows_at(shares.size()) / std::max(1.0, rows_at(node.tap)) : 0);
    RoundInput input{graph_, searched_goal_, wanted_,        fixed_in_rounds(), mirror_->history(),
                     shares, calibration_,   live_figures(), tally_.rounds,     margin_factor_};
    input.goal.row_bytes = allowance_.row_bytes();
    input.running.epoch = live_.parameters().epoch;
    return input;
}

std::optional<RoundInput> Tuner::start_round() {
    constexpr uint64_t rounds_to_a_search = 16;  // It searches this often even if the forecast promises nothing.
    if (!due_ || under_way_ || !can_search() || mirror_->length() == 0) return std::nullopt;
    due_ = false;
    under_way_ = true;
    last_round_ = mirror_->end();
    RoundInput next = round_input();
    next.thorough = wants_search_ || rounds_since_search_ >= rounds_to_a_search ||
                    goal_.options.method != TuningOptions::Method::guided;
    next.is_dwelling = mirror_->end() < dwell_until_;
    next.history_grows =
        !mirror_->is_full() && (goal_.options.partition == 0 || mirror_->length() < 2 * goal_.options.partition);
    while (searched_limits_.size() < goal_.limits.size() && next.guarded < searched_limits_.size() &&
           searched_limits_[next.guarded] == next.guarded)
        ++next.guarded;
    if (!goal_.options.per_sensor) return next;

    for (const auto& [key, debts] : monitor_.debts())
        if (!debts.empty()) next.debts[key] = collect(searched_limits_, [&](size_t limit) { return debts[limit]; });
    next.due = monitor_.take_missed();
    if (last_whole_round_ != min_time) return next;
    next.due.clear();
    last_whole_round_ = last_round_;
    return next;
}

std::optional<RoundInput> Tuner::survey() {
    if (mirror_) mirror_->cut();
    if (!mirror_ || mirror_->length() == 0) return std::nullopt;
    RoundInput whole = round_input();
    whole.uses_all = true;
    return whole;
}

void Tuner::finish_round(RoundResult result) {
    under_way_ = false;
    tally_.replays += result.replays;
    tally_.remote_replays += result.remote_replays;
    if (result.replays + result.remote_replays == 0) return;
    ++tally_.rounds;
    tally_.partition = result.partition;
    tally_.mode = result.mode.value_or(tally_.mode);
    rounds_since_search_ = result.mode ? 0 : rounds_since_search_ + 1;
    wants_search_ = wants_search_ && !result.mode;
    // A front that was found on little data lacks the long settings.
    if (goal_.objectives.pareto && !mirror_->is_full() && mirror_->length() < 3 * result.partition)
        wants_search_ = true;
    calibration_ = result.calibration;
    if (!result.expects.empty()) ceiling_ = result.ceiling;
    if (result.mode) front_ = std::move(result.front);
    last_ = std::move(result);
    if (!last_.proposal || last_.proposal->epoch != live_.parameters().epoch) return;

    // The periods of devices may have changed since the round began.
    Parameters proposal = *last_.proposal;
    if (const size_t sleep = graph_->sleep_parameter(); sleep != Quantity::not_tuned) {
        proposal.values[sleep] = wanted_.values[sleep];
        for (auto& [key, values] : proposal.own) values[sleep] = wanted_.of(key)[sleep];
    }
    if (goal_.options.per_sensor) return want(proposal, {}, Pipeline::Step::swap, last_.reasons);
    RollbackGuard guard{wanted_.values, {}, min_time};
    const std::vector<double> live = live_figures();
    for (size_t i = 0; i < live.size(); ++i)
        if (last_.expects[i] && !is_null(live[i]) && searched_goal_.limits[i].is_kept_by(live[i]))
            guard.limits.push_back(searched_limits_[i]);
    const bool is_for_few = std::ranges::all_of(searched_limits_, [&](size_t i) {
        const Limit& limit = goal_.limits[i];
        return limit.term.is_of_rows() && limit.is_kept_by(monitor_.standing(i).figure);
    });
    const bool undoes_saving = std::exchange(has_saved_, last_.reason.cause != "requirement") && !has_saved_;
    want(proposal, last_.reason, Pipeline::Step::swap);
    dwell_until_ = std::max(settled_from_, last_round_) + (last_.partition / 2);
    guard.until = dwell_until_ + (last_.partition / 2);
    // A partition has too few rows of those sensors, and would soon find the same saving again.
    if (is_for_few && undoes_saving)
        dwell_until_ += duration_of(judged_rows * genome().describe(proposal.values).reach_s);
    rollback_guard_ = std::move(guard);
}

void Tuner::check_rollback() {
    constexpr double largest_margin_factor = 8;  // Each rollback doubles the margins, up to this factor.
    if (wanted_.values != live_.parameters().values || sleep_) rollback_guard_.reset();
    if (!rollback_guard_) return;
    const RollbackGuard trial = *rollback_guard_;
    for (const size_t i : trial.limits) {
        const Limit& limit = goal_.limits[i];
        const Compliance standing = monitor_.standing(i);
        // Twice the share that may miss, and more than chance would add.
        const double allowed = 2 * (1 - required_share) * standing.rows;
        if (standing.rows - standing.kept < allowed + (3 * std::sqrt(allowed)) + 2) continue;
        want({0, trial.before},
             {"rollback", fmt::format("{} was kept before the swap, and is at {} after it", limit.text(),
                                      limit.figure_text(standing.figure))},
             Pipeline::Step::swap);
        rollback_guard_.reset();
        margin_factor_ = std::min(2 * margin_factor_, largest_margin_factor);
        // The mirror now has the rows that told against it, so one more try may follow at once.
        dwell_until_ = mirror_->end() + duration_of((margin_factor_ - 2) * to_seconds(tally_.partition) / 2);
        due_ = true;
        return;
    }
    if (mirror_->end() < trial.until) return;
    rollback_guard_.reset();
    margin_factor_ = std::max(1.0, margin_factor_ / 2);
}

const Gauge& Tuner::gauge_at(size_t node) const {
    const Graph::Place place = graph_->in_whole(live_, node);
    return place.pipeline.gauges()[place.gauge];
}

std::vector<double> Tuner::rows_per_second() const {
    std::vector<double> rates(graph_->nodes().size());
    for (size_t node = 0; node < rates.size(); ++node) rates[node] = gauge_at(node).rows_per_second();
    return rates;
}

}  // namespace decant
