// The values that a query runs with.
#include "optimizer/control/tuner.h"

namespace decant {
namespace {

constexpr size_t slices_for_spacing = 8;  // About one partition's worth.

// Nothing is to be found where only bands are tuned, and all that is asked of them is to be narrow.
bool is_plain(const Graph& graph, const Goal& goal) {
    const auto wants_narrow = [](const Objective& one) {
        return one.term.aspect == Aspect::error || one.term.aspect == Aspect::accuracy;
    };
    const auto is_band = [](const Tunable& tunable) { return tunable.unit == Tunable::Unit::value; };
    return goal.limits.empty() && !goal.objectives.pareto && std::ranges::all_of(goal.objectives.terms, wants_narrow) &&
           (goal.objectives.terms.empty() || std::ranges::all_of(graph.plan().tunables, is_band));
}

ParameterValues values_with_no_search(const Graph& graph, const Goal& goal) {
    return goal.objectives.terms.empty() ? resting_values(graph) : collect(graph.plan().tunables, &Tunable::lowest);
}

}  // namespace

Tuner::Tuner(Pipeline& live, Allowance& allowance, Goal goal, std::function<Time()> now)
    : live_(live),
      allowance_(allowance),
      graph_(std::make_shared<Graph>(live.plan())),
      monitor_(*graph_, live, std::move(now)),
      pacer_(live, allowance),
      pinned_(live.plan()->tunables.size()),
      knobs_(*graph_, pinned_),
      wanted_(live.parameters()) {
    set_goal(std::move(goal));
}

void Tuner::set_goal(Goal goal) {
    const bool was_per_sensor = goal_.options.per_sensor;
    sleep_.reset();
    goal_ = std::move(goal);
    monitor_.follow(goal_);
    before_swap_.assign(goal_.limits.size(), std::nullopt);
    calibration_ = {.rows_per_reach = calibration_.rows_per_reach, .spacing_s = calibration_.spacing_s};
    front_.clear();
    rearrange();
    if (!was_per_sensor || goal_.options.per_sensor) return;
    Parameters shared{0, wanted_.values};
    for (const auto& [key, values] : wanted_.own) shared.own[key] = {};
    want(shared, {"set", "the query is no longer tuned per sensor"}, Pipeline::Step::swap);
}

// Shares the goal out among the parts.
void Tuner::rearrange() {
    knobs_ = Knobs(*graph_, pinned_);
    searched_goal_ = {{}, goal_.objectives, goal_.options};
    searched_limits_.clear();
    const bool paces = !knobs_.empty() && !goal_.objectives.pareto && !recording_only_;
    for (size_t i = 0; i < goal_.limits.size(); ++i) {
        if (paces && goal_.limits[i].is_total()) continue;
        searched_goal_.limits.push_back(goal_.limits[i]);
        searched_limits_.push_back(i);
    }
    const size_t sleep = graph_->sleep_parameter();
    const bool has_others = pinned_.size() > static_cast<size_t>(sleep != Quantity::not_tuned);
    if (goal_.empty() || !has_others || (paces && !caps().limits.empty() && is_plain(*graph_, searched_goal_)))
        mirror_.reset();
    else if (!mirror_)
        mirror_ = std::make_unique<Mirror>(*graph_, live_);
    if (sleep == Quantity::not_tuned || goal_.empty() || pinned_[sleep] || paused_ || recording_only_)
        sleep_.reset();
    else if (!sleep_)
        sleep_.emplace(*graph_, live_, goal_);
    pacer_.beat_with_stream(sleep_.has_value());

    // With no search, all that is not paced goes back to where it rests.
    if (is_paced() && !mirror_) {
        const ParameterValues resting = values_with_no_search(*graph_, goal_);
        if (level_ == 0) level_ = knobs_.saving_of(live_.parameters().values) / knobs_.greatest_saving();
        for (size_t i = 0; i < pinned_.size(); ++i)
            if (!pinned_[i] && i != sleep) wanted_.values[i] = resting[i];
    } else if (!is_paced()) {
        level_ = 0;
        wanted_ = live_.parameters();
    }
    const bool guards = !searched_limits_.empty() && searched_limits_.front() == 0 && mirror_;
    ceiling_ = guards ? level_ : 1;
    allowance_.want_bytes(
        std::ranges::any_of(terms_of(goal_), [](const Term& term) { return term.aspect == Aspect::bytes; }));
    reset_rounds();
}

Caps Tuner::caps() const {
    Caps caps;
    std::ranges::copy_if(goal_.limits, std::back_inserter(caps.limits), &Limit::is_total);
    if (caps.limits.empty()) return caps;
    // To drop a row would break a tolerance that is not the tuner's to widen.
    const auto is_fixed = [&](const Rate& band) { return !band.tuned() || pinned_[band.parameter]; };
    caps.are_hard = !paused_ && !recording_only_ && std::ranges::count(pinned_, std::optional<double>()) > 0 &&
                    std::ranges::none_of(graph_->nodes(), [&](const Node& node) {
                        return std::ranges::any_of(node.effect().bands, is_fixed);
                    });
    return caps;
}

void Tuner::pin(const std::map<size_t, double>& values, const std::string& cause) {
    Parameters wanted = wanted_;
    for (const auto& [parameter, value] : values) {
        pinned_[parameter] = wanted.values[parameter] = value;
        for (auto& [key, own] : wanted.own) own[parameter] = value;
    }
    knobs_ = Knobs(*graph_, pinned_);
    want(wanted, {cause, "pinned until RESET"}, Pipeline::Step::swap);
    rearrange();
}

void Tuner::free(const std::vector<size_t>& parameters) {
    for (const size_t parameter : parameters) pinned_[parameter].reset();
    rearrange();
}

void Tuner::pause(bool paused) {
    paused_ = paused;
    rearrange();
}

void Tuner::resume_with(const Parameters& changed, const std::vector<uint8_t>& pinned) {
    const Parameters& running = live_.parameters();
    const bool is_new = changed.values != running.values;
    const Time settled = is_new ? settled_after(genome(), running.values, changed.values) : min_time;
    check(static_cast<bool>(live_.apply({running.epoch, changed.values, changed.own},
                                        is_new ? Pipeline::Step::swap : Pipeline::Step::small)),
          "only valid values are resumed");
    if (settled != min_time) monitor_.restart(settled_from_ = settled);
    std::vector<std::optional<double>> pins(pinned_.size());
    for (size_t i = 0; i < std::min(pins.size(), pinned.size()); ++i)
        if (pinned[i] != 0) pins[i] = changed.values[i];
    update_own(wanted_.own, changed.own);
    if (!is_new && pins == pinned_) return reset_rounds();
    pinned_ = std::move(pins);
    wanted_.values = changed.values;
    level_ = 0;
    rearrange();
}

void Tuner::record_only() {
    recording_only_ = true;
    goal_.options.per_sensor = false;
    rearrange();
    if (!mirror_ && !pinned_.empty()) mirror_ = std::make_unique<Mirror>(*graph_, live_);
}

std::vector<std::optional<double>> Tuner::fixed_in_rounds() const {
    std::vector<std::optional<double>> fixed = pinned_;
    if (const size_t sleep = graph_->sleep_parameter(); sleep != Quantity::not_tuned)
        fixed[sleep] = wanted_.values[sleep];
    // A quality window is the sink's, and so the same for all sensors.
    for (const Field& field : graph_->plan().output.schema.fields)
        for (const size_t parameter : field.quality_window.parameters)
            if (goal_.options.per_sensor) fixed[parameter] = wanted_.values[parameter];
    return fixed;
}

Genome Tuner::genome() const {
    if (mirror_ && mirror_->length() > 0)
        return {*graph_, mirror_->history(slices_for_spacing).whole().spacings_s(), fixed_in_rounds()};
    const auto spacing_s = [&](size_t tap) {
        Duration spacing = graph_->nodes()[tap].source->fixed_period();
        for (size_t node = graph_->nodes()[tap].first; node <= tap; ++node)
            if (const WindowSpec& window = graph_->nodes()[node].effect().window; window.longest() > 0)
                spacing = window.hop > 0 ? window.hop : window.longest();
        return spacing > 0 ? to_seconds(spacing) : 1;
    };
    return {*graph_, collect(graph_->taps(), spacing_s), fixed_in_rounds()};
}

void Tuner::step(size_t most_bytes) {
    const auto running = [&] {
        const ParameterValues& values = live_.parameters().values;
        // Where sensors have their own values, the level is all that they share.
        const double saving = wanted_.own.empty() ? knobs_.saving_of(values) : level_ * knobs_.greatest_saving();
        return Pacer::Running{saving, genome().describe(values).reach_s,
                              knobs_.are_regular() && graph_->sleep() == no_node};
    };
    is_beat_ = pacer_.step(running) || is_beat_;
    step_rounds(most_bytes);
}

void Tuner::steer(bool is_replay) {
    // After an ALTER, the goal in a replay is not the one that was in force.
    if (std::exchange(is_beat_, false) && is_paced() && (!is_replay || caps().is_like(allowance_.caps()))) {
        if (const std::optional<Pacer::Turn> turn = pacer_.turn(knobs_, level_, ceiling_)) {
            const bool widens = turn->level > std::exchange(level_, turn->level);
            want(wanted_, {widens ? "requirement" : "slack", turn->detail}, Pipeline::Step::small);
        }
    }
    if (is_replay) return;
    take_sleep_orders();
    if (!wanted_.own.empty() && monitor_.clock() >= next_sweep_) forget_sensors();
}

void Tuner::take_sleep_orders() {
    if (!sleep_) return;
    const size_t parameter = graph_->sleep_parameter();
    std::vector<SleepControl::Order> orders = sleep_->take_orders(wanted_);
    if (orders.empty()) return;
    Parameters wanted{0, wanted_.values};
    SwapReason shared;
    std::map<std::string, SwapReason> reasons;
    for (SleepControl::Order& order : orders) {
        if (order.is_repeat) {
            const double rate = (order.key ? live_.parameters().of(*order.key) : live_.parameters().values)[parameter];
            changes_.push_back({monitor_.clock(), parameter, rate, rate, order.reason, order.key});
            continue;
        }
        (order.key ? wanted.own[*order.key] = wanted_.of(*order.key) : wanted.values)[parameter] = order.rate;
        (order.key ? reasons[*order.key] : shared) = std::move(order.reason);
    }
    want(wanted, shared, Pipeline::Step::small, reasons);
}

// A device hears that it is to go back to the query's period, as any new one would have.
void Tuner::forget_sensors() {
    if (monitor_.clock() == min_time) return;
    next_sweep_ = monitor_.clock() + graph_->plan().input.timing.sweep_period();
    Parameters wanted{0, wanted_.values};
    for (const auto& [key, values] : wanted_.own)
        if (sleep_ ? sleep_->has_forgotten(key) : graph_->sleep() == no_node && monitor_.has_forgotten(key))
            wanted.own[key] = {};
    if (!wanted.own.empty())
        want(wanted, {"forgotten", "the sensor has been silent for FORGET AFTER"}, Pipeline::Step::small);
}

// The old window ends, and a short one follows it.
Time Tuner::settled_after(const Genome& genome, const ParameterValues& from, const ParameterValues& to) const {
    if (monitor_.clock() == min_time) return min_time;
    const Setting after = genome.describe(to);
    return monitor_.clock() + graph_->plan().input.timing.lateness +
           duration_of(genome.describe(from).reach_s + after.reach_s + after.lead_s);
}

void Tuner::judge_anew(Time settled) {
    if (settled == min_time) return;
    for (size_t i = 0; i < goal_.limits.size(); ++i)
        if (goal_.limits[i].term.is_of_rows() && monitor_.standing(i).rows >= fewest_rows / 2)
            before_swap_[i] = report(i);
    monitor_.restart(settled_from_ = settled);
}

void Tuner::note_changes(const ParameterValues& from, const ParameterValues& to, const SwapReason& reason,
                         const std::optional<std::string>& key) {
    for (size_t i = 0; i < to.size(); ++i)
        if (to[i] != from[i]) changes_.push_back({monitor_.clock(), i, from[i], to[i], reason, key});
}

void Tuner::want(const Parameters& wanted, const SwapReason& reason, Pipeline::Step step,
                 const std::map<std::string, SwapReason>& reasons) {
    const Genome genes = genome();
    const Parameters& running = live_.parameters();
    const auto paced = [&](const ParameterValues& values) {
        return level_ > 0 ? knobs_.at_least(level_, values, genes) : values;
    };
    Parameters next{running.epoch, paced(wanted.values)};
    const bool is_new = next.values != running.values;
    const size_t changes = changes_.size();
    note_changes(running.values, next.values, reason, std::nullopt);
    for (const auto& [key, values] : wanted.own) {
        const ParameterValues own = values.empty() ? next.values : paced(values);
        const ParameterValues& before = running.of(key);
        if (!values.empty() && own == before && running.own.contains(key)) continue;
        const auto its_reason = reasons.find(key);
        note_changes(before, own, its_reason != reasons.end() ? its_reason->second : reason, key);
        own_changes_[key] = next.own[key] = values.empty() ? values : own;
        if (step == Pipeline::Step::swap && !is_new && own != before)
            monitor_.restart(key, settled_after(genes, before, own));
    }
    if (&wanted != &wanted_) {
        wanted_.values = wanted.values;
        update_own(wanted_.own, wanted.own);
    }
    if (!is_new && next.own.empty()) return;

    if (changes_.size() > changes) ++tally_.swaps;
    const Time settled = settled_after(genes, running.values, next.values);
    if (is_new) pacer_.wait_for(to_seconds(settled - monitor_.clock()));
    // The small steps of the pacer and of sleep come too often for rows to be judged between them.
    const bool is_large = std::abs(knobs_.saving_of(next.values) - knobs_.saving_of(running.values)) > 0.5 && !sleep_;
    if (is_new && (step == Pipeline::Step::swap || is_large)) judge_anew(settled);
    check(static_cast<bool>(live_.apply(next, is_new ? step : Pipeline::Step::small)),
          "only values in range are proposed");
}

}  // namespace decant
