#include "optimizer/control/sleep_control.h"

namespace decant {
namespace {

// The share of a limit that is aimed at, since a signal may wake up between two readings.
constexpr double aim = 0.65;
// With fewer, a window's mean misses what happens between them too often.
constexpr double readings_in_a_window = 6;

// The readings are heard before they wait for their order, so that a device learns its period before it sleeps.
size_t node_before(const Graph& graph) {
    const size_t input = graph.nodes()[graph.sleep()].input;
    return graph.nodes()[input].effect().kind == Effect::Kind::order ? graph.nodes()[input].input : input;
}

Range periods_of(const Graph& graph) {
    const Tunable& rate = graph.plan().tunables[graph.sleep_parameter()];
    const Timing& timing = graph.plan().input.timing;
    // After a longer sleep, a reading would be taken for a wrong clock's.
    const double most =
        std::floor(std::min(1 / rate.lowest, to_seconds(timing.max_ahead) / to_seconds(timing.every)) + 1e-6);
    const double least = std::ceil((1 / rate.highest) - 1e-6);
    return {least, std::max(least, most)};
}

}  // namespace

SleepControl::SleepControl(const Graph& graph, Pipeline& live, const Goal& goal)
    : graph_(graph),
      live_(live),
      goal_(goal),
      parameter_(graph.sleep_parameter()),
      period_(graph.plan().input.timing.every),
      periods_(periods_of(graph)),
      of_readings_(graph.in_whole(live, node_before(graph)), std::bind_front(&SleepControl::take_readings, this)),
      of_results_(graph.in_whole(live, graph.nodes().size() - 1), std::bind_front(&SleepControl::take_results, this)) {
    for (const Limit& limit : goal.limits) {
        const Aspect aspect = limit.term.aspect;
        const Result<ErrorPath> path = aspect == Aspect::error ? trace_error(graph, limit.term.field) : ErrorPath();
        const bool is_unseen = path && path->rule == ErrorPath::Rule::unseen;
        if (is_unseen || aspect == Aspect::confidence || aspect == Aspect::amount) needs_.push_back(trace(limit));
    }
    shared_scales_.assign(needs_.size(), 1);
}

SleepControl::Need SleepControl::trace(const Limit& limit) const {
    using enum Lineage::Kind;
    const std::vector<Node>& nodes = graph_.nodes();
    Need need{limit};
    std::set<size_t> fields{limit.term.field};
    for (size_t index = nodes.size() - 1; index != graph_.sleep(); index = nodes[index].input) {
        const Node& node = nodes[index];
        const Effect& effect = node.effect();
        std::set<size_t> sources;
        for (const size_t field : fields) {
            const Lineage& lineage = node.lineages.at(field);
            const bool is_plain = lineage.terms.size() == 1 && effect.kind != Effect::Kind::merge &&
                                  effect.kind != Effect::Kind::other &&
                                  (lineage.kind == linear || lineage.kind == mean);
            need.is_exact = need.is_exact && is_plain;
            if (is_plain) need.factor *= std::abs(lineage.terms.begin()->second);
            if (effect.kind == Effect::Kind::windows && lineage.kind != pick && !need.window)
                need.window = effect.window;
            need.sums = need.sums || lineage.kind == sum;
            for (const auto& [source, factor] : lineage.terms)
                if (node.input != no_node && source < nodes[node.input].schema->fields.size() &&
                    nodes[node.input].schema->fields[source].measured)
                    sources.insert(source);
        }
        fields = std::move(sources);
    }
    need.fields.assign(fields.begin(), fields.end());
    return need;
}

void SleepControl::take_readings(const Batch& batch) {
    devices_.follow(batch.keys);
    const std::vector<Field>& fields = graph_.nodes()[graph_.sleep()].schema->fields;
    for (size_t row = 0; row < batch.size(); ++row) {
        Device& device = devices_[batch.sensors[row]];
        const Time time = batch.times[row];
        if (time <= device.last && device.last - time <= graph_.plan().input.timing.max_ahead) continue;
        const std::string& key = *heard_.emplace(batch.keys->key(batch.sensors[row])).first;
        check_obedience(key, device, time);
        newest_ = device.last = time;
        device.signals.resize(fields.size());
        device.scales.resize(needs_.size(), 1);
        for (size_t field = 0; batch.kept(row) && field < fields.size(); ++field)
            if (fields[field].measured && !batch.columns[field].null_at(row))
                device.signals[field].observe(time, batch.columns[field].reals[row], period_, fields[field].kind);
        choose(device, live_.parameters().of(key), time);
    }
}

// A device that has restarted, or that a restart here has forgotten, is told again: soon, and then ever more seldom.
void SleepControl::check_obedience(const std::string& key, Device& device, Time time) {
    constexpr uint64_t strays_at_first = 4;
    const double asked = 1 / live_.parameters().of(key)[parameter_];
    if (std::exchange(device.asked, asked) != asked) {
        device.strays = 0;
        device.strays_to_repeat = strays_at_first;
    }
    if (device.last == min_time) return;
    const double ratio = to_seconds(time - device.last) / to_seconds(period_) / asked;
    device.strays = std::max(ratio, 1 / ratio) > 1.5 ? device.strays + 1 : 0;
    if (device.strays < device.strays_to_repeat) return;
    device.strays_to_repeat *= 4;
    straying_.insert(key);
}

// 0 with no window.
double SleepControl::window_periods(const Need& need, const ParameterValues& values) const {
    if (!need.window || need.window->kind == WindowSpec::Kind::instant) return 0;
    const bool is_own = need.window->size.parameter != Quantity::tuned_upstream;
    const double size = is_own ? size_of(*need.window, values) : static_cast<double>(need.window->size.largest);
    return need.window->kind == WindowSpec::Kind::rows ? size : size / static_cast<double>(period_);
}

// A line over m periods has m times the variance of one period, and a window of w periods has w / m lines.
double SleepControl::periods_for(size_t need, const Device& device, const ParameterValues& values) const {
    const Need& own = needs_[need];
    const double window = window_periods(own, values);
    if (own.limit.term.aspect == Aspect::amount) return window / (own.limit.value + 1);
    double roughness = 0;
    for (const size_t field : own.fields) {
        const Roughness& signal = device.signals[field];
        if (signal.time() != min_time && !signal.is_known()) return 0;
        roughness = std::max(roughness, signal.per_period());
    }
    const double bar = aim * own.limit.value / own.factor / (own.sums ? std::max(window, 1.0) : 1);
    const double allowed = device.scales[need] * shared_scales_[need] * graph_.plan().level.variance(bar);
    const double periods = roughness > 0 ? allowed / roughness : unknown;
    return std::max(1.0, window > 0 ? std::min(std::sqrt(periods * window), window / readings_in_a_window) : periods);
}

// With no limit that wants readings, it goes by the objective. A result waits for the reading after it.
double SleepControl::longest_allowed(const ParameterValues& values) const {
    const std::vector<Objective>& objectives = goal_.objectives.terms;
    const bool saves = objectives.empty() ? !needs_.empty() : objectives.front().term.is_flow();
    double longest = saves ? periods_.highest : 1 / graph_.plan().tunables[parameter_].start;
    double window = 0;
    for (const Need& need : needs_) window = std::max(window, window_periods(need, values));
    for (const Limit& limit : goal_.limits)
        if (const double room_s = limit.value - to_seconds(graph_.plan().input.timing.lateness);
            limit.term.aspect == Aspect::timeliness)
            longest = std::min(longest, (room_s / to_seconds(period_)) - (window / 2) - 1);
    return longest;
}

void SleepControl::choose(Device& device, const ParameterValues& values, Time time) const {
    constexpr double growth = 1.3;
    double wanted = longest_allowed(values);
    device.need = needs_.size();
    for (size_t need = 0; need < needs_.size(); ++need) {
        const double periods = periods_for(need, device, values);
        if (periods == 0) return;
        if (periods < wanted) std::tie(wanted, device.need) = std::pair(periods, need);
    }
    // It grows a step with each sleep, since a longer one shows more of the signal.
    const double asked = 1 / values[parameter_];
    const bool has_slept =
        device.grown == min_time || to_seconds(time - device.grown) >= 0.9 * asked * to_seconds(period_);
    if (wanted > asked && has_slept) device.grown = time;
    const double most = has_slept ? (growth * asked) + 1 : std::max(asked, device.periods);
    device.periods = std::clamp(needs_.empty() ? wanted : std::min(wanted, most), periods_.lowest, periods_.highest);
}

void SleepControl::take_results(const Batch& batch) {
    const bool are_own = graph_.plan().output.schema.keys == graph_.plan().input.schema.keys;
    for (size_t row = 0; row < batch.size(); ++row) {
        const std::string_view key = batch.keys->key(batch.sensors[row]);
        Device* const device = are_own ? devices_.find(key) : nullptr;
        if (!batch.kept(row) || (are_own && device == nullptr)) continue;
        for (size_t need = 0; need < needs_.size(); ++need)
            learn(need,
                  figure_of_row(needs_[need].limit.term, ErrorPath::Rule::unseen, batch, row, graph_.plan().level,
                                min_time),
                  device);
    }
}

// `device` is null for a result that is no one sensor's.
void SleepControl::learn(size_t need, double figure, Device* device) {
    const Limit& limit = needs_[need].limit;
    const bool is_exact = needs_[need].is_exact;
    if (limit.term.aspect == Aspect::amount || !std::isfinite(figure) || limit.value == 0) return;
    double factor = figure > limit.value ? 0.7 : 1.05;
    if (!is_exact) factor = std::clamp(std::pow(aim * limit.value / figure, 2), 0.25, 1.5);
    if (device == nullptr) {
        shared_scales_[need] = std::clamp(shared_scales_[need] * factor, 1e-4, 1e4);
        return;
    }
    // It learns nothing that could have no effect, since that would take long to undo.
    double& scale = device->scales[need];
    if (factor < 1 ? device->periods > periods_.lowest : device->need == need || scale < 1)
        scale = std::min(scale * factor, is_exact ? 1 : 1e12);
}

std::optional<SleepControl::Order> SleepControl::order_for(const Device& device, double rate) const {
    const double periods = std::floor(device.periods + 1e-6);
    const double ratio = device.periods * rate;
    const bool is_at_end = periods == periods_.lowest || device.need == needs_.size();
    const Tunable& range = graph_.plan().tunables[parameter_];
    const double next = std::clamp(1 / periods, range.lowest, range.highest);
    if (periods == 0 || next == rate || (ratio >= 0.9 && ratio <= 1.2 && !is_at_end)) return std::nullopt;
    const std::string limit = device.need < needs_.size() ? needs_[device.need].limit.text() : "the goal";
    if (next > rate)
        return Order{{}, next, {"requirement", limit + " needs more readings of the signal as it now moves"}};
    return Order{{}, next, {"objective", limit + " allows a longer sleep"}};
}

std::vector<SleepControl::Order> SleepControl::take_orders(const Parameters& wanted) {
    std::vector<Order> orders;
    const auto repeat = [&](std::optional<std::string> key, double rate) {
        orders.push_back({std::move(key), rate, {"repeat", "readings come at another period"}, true});
    };
    const std::set<std::string> straying = std::exchange(straying_, {});
    const std::set<std::string> heard = std::exchange(heard_, {});
    for (const std::string& key : heard) {
        const Device* const device = goal_.options.per_sensor ? devices_.find(key) : nullptr;
        if (device == nullptr) continue;
        if (std::optional<Order> order = order_for(*device, wanted.of(key)[parameter_]))
            orders.emplace_back(std::move(*order)).key = key;
        else if (straying.contains(key))
            repeat(key, wanted.of(key)[parameter_]);
    }
    if (goal_.options.per_sensor || heard.empty()) return orders;

    const Device* liveliest = nullptr;
    const Time silent_before =
        newest_ - ten_times(static_cast<Duration>(static_cast<double>(period_) / wanted.values[parameter_]));
    devices_.for_each([&](const std::string& /*key*/, const Device& device) {
        const bool counts = device.last >= silent_before && device.periods > 0;
        if (counts && (liveliest == nullptr || device.periods < liveliest->periods)) liveliest = &device;
    });
    if (auto order = liveliest != nullptr ? order_for(*liveliest, wanted.values[parameter_]) : std::nullopt)
        orders.push_back(std::move(*order));
    else if (!straying.empty())
        repeat(std::nullopt, wanted.values[parameter_]);
    return orders;
}

bool SleepControl::is_learning() const {
    bool is_learning = false;
    devices_.for_each(
        [&](const std::string& /*key*/, const Device& device) { is_learning = is_learning || device.periods == 0; });
    return is_learning;
}

}  // namespace decant
