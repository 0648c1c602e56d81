#include "optimizer/control/tuner.h"

#include <cmath>
#include <fmt/format.h>

namespace decant {
namespace {

// With fewer rows, the share that keeps a limit means nothing.
constexpr double fewest_rows = 10;
constexpr size_t slices_for_spacing = 8;  // About one partition's worth.

Duration duration_of(double seconds) {
    return static_cast<Duration>(std::min(seconds, to_seconds(longest_duration)) * second);
}

}  // namespace

Tuner::Tuner(Pipeline& live, Goal goal, std::function<Time()> now)
    : live_(live),
      graph_(std::make_shared<Graph>(live.plan())),
      monitor_(live.plan()->level, std::move(now)),
      pinned_(live.plan()->tunables.size()) {
    live_.watch(live_.gauges().size() - 1, monitor_);
    set_goal(std::move(goal));
}

Tuner::~Tuner() {
    live_.unwatch(live_.gauges().size() - 1, monitor_);
}

void Tuner::set_goal(Goal goal) {
    budgets_ = collect(goal.limits, [&](const Limit& limit) {
        const auto same = std::ranges::find(goal_.limits, limit.text(), &Limit::text);
        return same == goal_.limits.end() ? Budget() : budgets_[static_cast<size_t>(same - goal_.limits.begin())];
    });
    goal_ = std::move(goal);
    monitor_.follow(goal_.limits);
    if (goal_.empty() || pinned_.empty())
        mirror_.reset();
    else if (!mirror_)
        mirror_ = std::make_unique<Mirror>(*graph_, live_);
    calibration_ = {.rows_per_reach = calibration_.rows_per_reach};
    front_.clear();
    reset_rounds();
}

void Tuner::reset_rounds() {
    last_ = {};
    rollback_guard_.reset();
    margin_factor_ = 1;
    under_way_ = false;
    due_ = wants_search_ = true;
    dwell_until_ = min_time;
}

void Tuner::pin(const std::map<size_t, double>& values, const std::string& cause) {
    ParameterValues wanted = live_.parameters().values;
    for (const auto& [parameter, value] : values) pinned_[parameter] = wanted[parameter] = value;
    swap(wanted, cause, "pinned until RESET");
    reset_rounds();
}

void Tuner::free(const std::vector<size_t>& parameters) {
    for (const size_t parameter : parameters) pinned_[parameter].reset();
    reset_rounds();
}

void Tuner::pause(bool paused) {
    paused_ = paused;
    reset_rounds();
}

void Tuner::record_only() {
    recording_only_ = true;
    if (!mirror_ && !pinned_.empty()) mirror_ = std::make_unique<Mirror>(*graph_, live_);
}

bool Tuner::can_tune() const {
    return mirror_ && !paused_ && !recording_only_ && std::ranges::count(pinned_, std::optional<double>()) > 0;
}

Genome Tuner::genome() const {
    return {*graph_, mirror_->history(slices_for_spacing).whole().spacings_s(), pinned_};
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
    const bool is_sparing = high_rate_ && mirror_->one_in() > 1 && !goal_.objectives.pareto;
    return 4 * (is_sparing ? std::min(2 * needed, longest) : longest);
}

void Tuner::step(size_t most_bytes) {
    if (!mirror_ || !mirror_->take_cut() || mirror_->length() == 0) return;
    const Genome genes = genome();
    const Setting running = genes.describe(live_.parameters().values);
    const auto length_for = [&](double reach_s) { return partition_length(goal_.options, reach_s, calibration_); };
    const Duration length = length_for(running.reach_s);
    const Duration longest = std::min(length_for(longest_reach_s(genes)), longest_duration / 4);
    const Duration needed =
        recording_only_ ? longest : length_for(std::max(running.reach_s, calibration_.wanted_reach_s));
    mirror_->trim(2 * needed, history_wanted(needed, longest), most_bytes);
    const Duration near_term = std::min(length, std::max(mirror_->length(), duration_of(6 * running.reach_s)));
    mirror_->set_cut_interval(recording_only_ ? std::max(mirror_->length() / 32, goal_.options.partition / 2)
                                              : near_term / 8);
    check_rollback();
    update_budgets();
    due_ = due_ || is_due(running, near_term);
}

void Tuner::update_budgets() {
    constexpr size_t slices_for_sensors = 4;
    if (mirror_->length() == 0) return;
    const uint64_t rows = live_.gauges().back().rows();
    values_sent_ += static_cast<double>(rows - std::exchange(rows_counted_, rows)) *
                    graph_->plan().output.schema.values_per_row(live_.parameters().values);
    double sensors = 0;
    if (graph_->plan().input.timing.clock_per_sensor) {
        const History recent = mirror_->history(slices_for_sensors);
        for (const auto& slice : recent.taps.front())
            sensors = std::max(sensors, slice->sensors * static_cast<double>(mirror_->one_in()));
    }
    for (size_t i = 0; i < budgets_.size(); ++i)
        budgets_[i].update(goal_.limits[i], mirror_->end(), values_sent_, sensors);
}

std::vector<double> Tuner::live_figures() const {
    return collect(goal_.limits, [&](const Limit& limit) {
        const Compliance standing = limit.term.is_of_rows() ? monitor_.standing(limit, settled_from_) : Compliance();
        const bool is_clear = standing.rows >= 2 * fewest_rows || (standing.rows > 0 && standing.kept == 0);
        return is_clear ? standing.figure : null_real;
    });
}

// A round is due twice in a partition's time, and sooner while a limit is broken that may yet be kept.
bool Tuner::is_due(const Setting& running, Duration length) const {
    if (last_round_ == min_time || mirror_->end() < last_round_) return true;
    const std::vector<double> live = live_figures();
    bool urgent = last_.expects.size() < live.size();
    for (size_t i = 0; i < live.size() && !urgent; ++i)
        urgent = !is_null(live[i]) && !goal_.limits[i].is_kept_by(live[i]) && !last_.infeasible[i];
    return mirror_->end() - last_round_ >= std::max(duration_of(running.reach_s), urgent ? 0 : length / 2);
}

RoundInput Tuner::round_input() const {
    std::vector<double> shares;
    const auto rows_at = [&](size_t node) { return static_cast<double>(gauge_at(node).rows()); };
    for (const Node& node : graph_->nodes())
        shares.push_back(node.in_head() ? rows_at(shares.size()) / std::max(1.0, rows_at(node.tap)) : 0);
    return {graph_, goal_,        live_.parameters(), pinned_,       mirror_->history(),
            shares, calibration_, live_figures(),     tally_.rounds, margin_factor_};
}

std::optional<RoundInput> Tuner::start_round() {
    constexpr uint64_t rounds_to_a_search = 16;  // It searches this often even if the forecast promises nothing.
    if (!due_ || under_way_ || !can_tune() || mirror_->length() == 0) return std::nullopt;
    due_ = false;
    under_way_ = true;
    last_round_ = mirror_->end();
    RoundInput next = round_input();
    next.thorough = wants_search_ || rounds_since_search_ >= rounds_to_a_search ||
                    goal_.options.method != TuningOptions::Method::guided;
    for (const Budget& budget : budgets_) next.savings.push_back(budget.saving());
    next.is_dwelling = mirror_->end() < dwell_until_;
    next.history_grows =
        !mirror_->is_full() && (goal_.options.partition == 0 || mirror_->length() < 2 * goal_.options.partition);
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
    if (result.replays == 0) return;
    ++tally_.rounds;
    tally_.partition = result.partition;
    tally_.mode = result.mode.value_or(tally_.mode);
    rounds_since_search_ = result.mode ? 0 : rounds_since_search_ + 1;
    wants_search_ = wants_search_ && !result.mode;
    // A front that was found on little data lacks the long settings.
    if (goal_.objectives.pareto && !mirror_->is_full() && mirror_->length() < 3 * result.partition)
        wants_search_ = true;
    calibration_ = result.calibration;
    if (result.mode) front_ = std::move(result.front);
    last_ = std::move(result);
    if (!last_.proposal || last_.proposal->epoch != live_.parameters().epoch) return;

    RollbackGuard guard{live_.parameters().values, {}, min_time};
    const std::vector<double> live = live_figures();
    for (size_t i = 0; i < live.size(); ++i)
        if (last_.expects[i] && !is_null(live[i]) && goal_.limits[i].is_kept_by(live[i])) guard.limits.push_back(i);
    swap(last_.proposal->values, last_.cause, last_.detail);
    dwell_until_ = std::max(settled_from_, last_round_) + (last_.partition / 2);
    guard.until = dwell_until_ + (last_.partition / 2);
    rollback_guard_ = std::move(guard);
}

void Tuner::swap(const ParameterValues& values, const std::string& cause, const std::string& detail) {
    const Parameters before = live_.parameters();
    if (values == before.values) return;
    check(static_cast<bool>(live_.apply({before.epoch, values})), "only values in range are proposed");
    ++tally_.swaps;
    for (size_t i = 0; i < values.size(); ++i)
        if (values[i] != before.values[i])
            changes_.push_back({monitor_.clock(), i, before.values[i], values[i], cause, detail});
    if (!mirror_ || mirror_->length() == 0 || monitor_.clock() == min_time) return;
    // The old window ends, and a short one follows it.
    const Genome genes = genome();
    const Setting after = genes.describe(values);
    settled_from_ = monitor_.clock() + graph_->plan().input.timing.lateness +
                    duration_of(genes.describe(before.values).reach_s + after.reach_s + after.lead_s);
}

void Tuner::check_rollback() {
    constexpr double largest_margin_factor = 8;  // Each rollback doubles the margins, up to this factor.
    if (!rollback_guard_) return;
    const RollbackGuard trial = *rollback_guard_;
    for (const size_t i : trial.limits) {
        const Limit& limit = goal_.limits[i];
        const Compliance standing = monitor_.standing(limit, settled_from_);
        // Twice the share that may miss, and more than chance would add.
        const double allowed = 2 * (1 - required_share) * standing.rows;
        if (standing.rows - standing.kept < allowed + (3 * std::sqrt(allowed)) + 2) continue;
        swap(trial.before, "rollback",
             fmt::format("{} was kept before the swap, and is at {} after it", limit.text(),
                         limit.figure_text(standing.figure)));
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

std::string Tuner::reason_for(size_t limit) const {
    if (pinned_.empty()) return "the query has no AUTO to tune";
    if (paused_) return "tuning is paused";
    if (!can_tune()) return "every AUTO is pinned";
    if (const Duration set = goal_.options.partition;
        set > 0 && last_.expects.empty() && mirror_->length() > 0 &&
        overreach(genome().describe(live_.parameters().values), to_seconds(set)) > 0)
        return "the PARTITION is too short for three results";
    if (const auto& figures = last_.chosen.figures;
        limit < figures.size() && !std::isfinite(figures[limit].usual) && !monitor_.is_early())
        return is_null(figures[limit].usual) ? "the recent rows have no value"
                                             : "too many rows have no bound at all, as those of a stuck sensor";
    if (limit >= last_.infeasible.size() || !last_.infeasible[limit]) return {};
    const bool gives_way = limit > 0 && std::ranges::count(last_.expects, true) > 0;
    const char* bound = mirror_->is_full() ? "that the mirror has room for" : "in range";
    if (goal_.options.partition > 0) bound = "that fits the PARTITION";
    return fmt::format("on the present data no setting {} keeps it{}, so the closest runs", bound,
                       gives_way ? " beside the limits before it" : "");
}

LimitReport Tuner::report(size_t limit) const {
    const Limit& wanted = goal_.limits[limit];
    Compliance standing;
    if (wanted.term.is_of_rows()) {
        if (is_feed_silent()) return {standing, TuningStatus::unmet, "every sensor is silent"};
        if (monitor_.lacks_values(wanted)) return {standing, TuningStatus::unmet, "the recent rows have no value"};
        standing = monitor_.standing(wanted);
    } else if (const std::vector<double> rates = rows_per_second(); !wanted.term.is_flow() || !is_null(rates.back())) {
        standing.figure = figure_of_plan(wanted.term, *graph_, rates, live_.parameters().values);
    }
    const bool kept = wanted.is_kept_by(standing.figure);
    const bool is_early =
        wanted.term.is_of_rows() &&
        (standing.rows < fewest_rows || (!kept && wanted.term.aspect == Aspect::confidence && monitor_.is_early()));
    if (is_null(standing.figure) || is_early) return {standing, TuningStatus::warming};
    if (kept) return {standing, TuningStatus::met};
    const std::string reason = reason_for(limit);
    return {standing, reason.empty() ? TuningStatus::tuning : TuningStatus::unmet, reason};
}

}  // namespace decant
