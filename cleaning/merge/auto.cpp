// MERGE USING auto: learns how each sensor follows its neighbours, and finds one that no longer does. Whether that
// one is overruled or only doubted depends on the evidence.
//
// Only trusted sensors serve as references. One that jumps while others go on calmly stops being one at that instant,
// so even a majority that fails together cannot carry the vote.
#include "cleaning/kernels/median.h"
#include "cleaning/merge/evidence.h"

namespace decant {
namespace {

constexpr uint32_t no_window = UINT32_MAX;

// A weighted mean of the predictions that favours the tightest relations. Disagreement widens its variance.
Guess weighted_mean(std::span<const Guess> guesses) {
    const double smallest = std::ranges::min(guesses, {}, &Guess::variance).variance;
    const auto weight_of = [&](const Guess& guess) { return std::pow(smallest / guess.variance, 2); };
    double weights = 0;
    Guess best{0, 0};
    for (const Guess& guess : guesses) weights += weight_of(guess);
    for (const Guess& guess : guesses) best.value += weight_of(guess) / weights * guess.value;
    for (const Guess& guess : guesses)
        best.variance += weight_of(guess) / weights * ((guess.variance / 2) + std::pow(guess.value - best.value, 2));
    return best;
}

class RelationDetector final : public GroupDetector {
public:
    explicit RelationDetector(bool among_twins) : among_twins_(among_twins) {}

    void judge(std::span<Observation> group) override {
        open_windows(group);
        for (SensorWindow& window : windows_) check_start(window);
        find_jumps();
        readmit_majority();
        for (bool has_changed = true; has_changed; has_changed = outvote_worst())
            for (SensorWindow& window : windows_) estimate_from_neighbours(window);
        for (SensorWindow& window : windows_) decide(window);
        for (const SensorWindow& window : windows_) learn(window);
        for (const Observation& observation : group) window_of_[observation.id] = no_window;
    }

    void forget(const std::vector<SensorId>& ids) override {
        const std::set gone(ids.begin(), ids.end());
        for (SensorId id = 0; id < sensors_.size(); ++id) {
            if (gone.contains(id)) sensors_[id] = {};
            std::erase_if(sensors_[id].neighbours,
                          [&](const Neighbour& neighbour) { return gone.contains(neighbour.id); });
        }
    }

    void persist(Archive& archive) override {
        archive.framed({"relations"}, [&] { archive(1, sensors_); });
    }

private:
    void open_windows(std::span<Observation> group) {
        sensors_.resize(std::max<size_t>(sensors_.size(), std::ranges::max(group, {}, &Observation::id).id + 1));
        window_of_.resize(sensors_.size(), no_window);
        windows_.clear();
        for (Observation& observation : group) {
            window_of_[observation.id] = static_cast<uint32_t>(windows_.size());
            GroupSensor& sensor = sensors_[observation.id];
            SensorWindow& window = windows_.emplace_back(SensorWindow{&observation, &sensor, false});
            window.was_overruled = !sensor.is_trusted() && sensor.trust.is_overruled;
            if (!is_null(observation.value)) watch_habits(window);
            window.is_reference = window.has_value() && sensor.is_trusted();
        }
        for (size_t own = 0; own < windows_.size(); ++own) choose_neighbours(own);
    }

    void watch_habits(SensorWindow& window) const {
        GroupSensor& sensor = *window.sensor;
        const double value = window.observation->value;
        const double last = std::exchange(sensor.last_reading, value);
        sensor.step_stats.frozen_run = value == sensor.step_stats.last ? sensor.step_stats.frozen_run + 1 : 0;
        if (is_null(last)) return;
        const Habits::Verdict verdict = sensor.habits.take(last, value, SignalKind::level);
        window.repeats = verdict != Habits::Verdict::usual && verdict != Habits::Verdict::far;
        // A sensor that is at fault already may pass through zero.
        window.is_off = sensor.is_load() || (!among_twins_ && sensor.habits.is_zero(value) && !window.was_overruled);
    }

    // The nearest by key at first. In a large group the least useful gives way to a new one now and then.
    void choose_neighbours(size_t own) {
        GroupSensor& sensor = *windows_[own].sensor;
        std::vector<Neighbour>& neighbours = sensor.neighbours;
        const size_t count = windows_.size();
        for (Neighbour& neighbour : neighbours)
            neighbour.absences = window_of_[neighbour.id] != no_window ? 0 : neighbour.absences + 1;
        if (static_cast<size_t>(std::ranges::count(neighbours, 0U, &Neighbour::absences)) + 1 >= count) return;
        if (neighbours.size() == limits::neighbours && ++sensor.rounds % voting.windows_between_changes == 0 &&
            sensor.is_trusted()) {
            const auto worth = [](const Neighbour& neighbour) {
                return std::pair(neighbour.absences < voting.windows_between_changes, -neighbour.relation.scatter());
            };
            neighbours.erase(std::ranges::min_element(neighbours, {}, worth));
            sensor.candidate = std::max<uint32_t>(sensor.candidate + 1, limits::neighbours) % count;
        }
        for (size_t turn = sensor.candidate; turn < sensor.candidate + count && neighbours.size() < limits::neighbours;
             ++turn) {
            const size_t away = ((turn / 2) + 1) % count;
            const SensorId id = windows_[(turn % 2 == 0 ? own + away : own + count - away) % count].observation->id;
            if (away != 0 && std::ranges::count(neighbours, id, &Neighbour::id) == 0) neighbours.push_back({id});
        }
    }

    // The first readings are learned as healthy. If a sensor then leaves a level far from all the others, and joins
    // them, it was those readings that were wrong.
    void check_start(SensorWindow& window) {
        GroupSensor& sensor = *window.sensor;
        if (!window.is_reference || is_null(sensor.step_stats.last) ||
            sensor.distances.windows > voting.settled_windows)
            return;
        const double value = window.observation->value;
        double lowest = unknown;
        double highest = -unknown;
        double widest_step = std::sqrt(sensor.step_stats.least_variance());
        numbers_.clear();
        for (const auto& [id, absences, relation] : sensor.neighbours) {
            if (absences > 0 || relation.windows() == 0 || !windows_[window_of_[id]].is_reference) continue;
            const double other = windows_[window_of_[id]].observation->value;
            std::tie(lowest, highest) = std::pair(std::min(lowest, other), std::max(highest, other));
            widest_step = std::max(widest_step, std::abs(other - sensors_[id].step_stats.last));
            numbers_.push_back(relation.predict(other, sensor.step_stats.least_variance()).value);
        }
        if (numbers_.size() < 2) return;
        const auto distance_of = [&](double its) { return std::max({0.0, lowest - its, its - highest}); };
        const double learned = distance_of(median_of(numbers_));
        window.may_learn = sensor.step_stats.steps >= voting.windows_to_judge ||
                           std::abs(value - sensor.step_stats.last) < 4 * voting.far_start * widest_step;
        if (learned <= voting.far_start * std::max({highest - lowest, widest_step, distance_of(value)})) return;
        for (Neighbour& neighbour : sensor.neighbours) {
            neighbour.relation = {};
            for (Neighbour& back : sensors_[neighbour.id].neighbours)
                if (back.id == window.observation->id) back.relation = {};
        }
        std::tie(sensor.step_stats, sensor.distances, window.may_learn) = std::tuple(StepStats(), Distances(), true);
    }

    // It takes two calm sensors that are not stuck to show that nothing real has happened.
    void find_jumps() {
        numbers_.clear();
        for (SensorWindow& window : windows_) {
            const StepStats& step_stats = window.sensor->step_stats;
            if (!window.has_value() || step_stats.steps < voting.windows_to_judge) continue;
            window.jump = step_stats.jump_to(window.observation->value);
            if (window.is_reference && step_stats.frozen_run < voting.stuck_windows) numbers_.push_back(window.jump);
        }
        if (numbers_.size() < 2) return;
        const auto calm = numbers_.begin() + static_cast<ptrdiff_t>(std::max<size_t>(1, numbers_.size() / 8));
        std::ranges::nth_element(numbers_, calm);
        for (SensorWindow& window : windows_) {
            GroupSensor& sensor = *window.sensor;
            if (!window.has_value() || sensor.step_stats.steps < voting.windows_to_judge) continue;
            const double jump = window.jump / std::max(1.0, 2 * *calm);
            sensor.step_stats.track_roughness(window.observation->value, jump, sensor.trust.repair_sigma);
            window.is_rough = sensor.step_stats.is_rough(sensor.is_trusted() ? 1 : 0.5);
            window.is_suspect = window.is_reference && (jump > voting.jump_sigmas || window.is_rough);
            window.is_reference = window.is_reference && !window.is_suspect;
        }
    }

    // Outvoted sensors that move together, and outnumber the trusted, have seen something real.
    void readmit_majority() {
        const auto appeals = [](const SensorWindow& window) {
            return !window.sensor->is_trusted() && window.has_value() && window.sensor->step_stats.frozen_run < 3;
        };
        const bool may_win =
            std::ranges::count_if(windows_, appeals) > std::ranges::count_if(windows_, &SensorWindow::is_reference);
        for (const SensorWindow& window : windows_) {
            int balance = 0;
            const auto count_vote = [&](const SensorWindow& other, const Relation& /*relation*/, const Guess& guess) {
                balance += appeals(other) && guess.sigmas_to(window.observation->value) < voting.trust_sigmas ? 1 : 0;
                balance -= other.is_reference ? 1 : 0;
            };
            if (may_win && appeals(window)) for_each_prediction(window, count_vote);
            uint32_t& run = window.sensor->trust.appeal_run;
            run = balance > 0 ? run + 1 : 0;
        }
        for (SensorWindow& window : windows_) {
            if (window.sensor->trust.appeal_run < voting.windows_to_appeal) continue;
            window.is_reference = true;
            window.sensor->trust = {.jump_offset = window.sensor->trust.jump_offset};
            window.sensor->distances.drift = 0;
        }
    }

    void for_each_prediction(const SensorWindow& window, const auto& take) const {
        const double least = window.sensor->step_stats.least_variance();
        for (const auto& [id, absences, relation] : window.sensor->neighbours) {
            if (absences > 0 || relation.windows() < voting.windows_to_judge) continue;
            const SensorWindow& other = windows_[window_of_[id]];
            if (other.has_value()) take(other, relation, relation.predict(other.observation->value, least));
        }
    }

    void estimate_from_neighbours(SensorWindow& window) const {
        std::array<Guess, limits::neighbours> guesses;
        NeighbourEstimate& estimate = window.estimate = {};
        for_each_prediction(window, [&](const SensorWindow& other, const Relation& relation, const Guess& guess) {
            if (!other.is_reference || !std::isfinite(guess.value + guess.variance)) return;
            guesses.at(estimate.votes++) = guess;
            estimate.signal_variance = std::max(estimate.signal_variance, relation.own_variance());
        });
        if (estimate.votes == 0) return;
        const auto heard = std::span(guesses).first(estimate.votes);
        const auto median = [&](double Guess::* part) {
            std::array<double, limits::neighbours> parts{};
            std::ranges::transform(heard, parts.begin(), part);
            return median_of(std::span(parts).first(heard.size()));
        };
        estimate.best = weighted_mean(heard);
        estimate.median = {median(&Guess::value), median(&Guess::variance)};
        if (window.has_value())
            estimate.distance =
                (window.observation->value - estimate.median.value) / std::sqrt(estimate.median.variance);
    }

    // When all the sensors stray further than usual, as at sunrise, one must stray further still.
    [[nodiscard]] double unrest_around(const SensorWindow& window) const {
        std::array<double, limits::neighbours> sigmas{};
        size_t count = 0;
        for (const Neighbour& neighbour : window.sensor->neighbours) {
            if (neighbour.absences > 0) continue;
            const SensorWindow& other = windows_[window_of_[neighbour.id]];
            if (other.is_reference && other.estimate.votes > 0)
                sigmas.at(count++) = other.sensor->distances.sigmas(other.estimate.distance);
        }
        // With two others, each is half way to the one that is wrong.
        return count < 3 ? 1 : sigmas_per_median_distance * median_of(std::span(sigmas).first(count));
    }

    [[nodiscard]] double score_of(const SensorWindow& window) const {
        return window.sensor->distances.score(window.estimate.distance, unrest_around(window));
    }

    // One at a time, since each verdict changes what is said of the others. A large group cannot wait for that.
    bool outvote_worst() {
        numbers_.clear();
        for (const SensorWindow& window : windows_)
            numbers_.push_back(window.is_reference && window.estimate.votes >= 2 ? score_of(window) : 0);
        const double worst = std::ranges::max(numbers_);
        if (std::isnan(worst) || worst <= voting.leave_sigmas) return false;
        const bool is_large = windows_.size() > 2 * limits::neighbours;
        const double least = is_large ? std::max(voting.leave_sigmas, 0.7 * worst) : worst;
        for (size_t i = 0; i < windows_.size(); ++i) {
            if (std::isnan(numbers_[i]) || numbers_[i] < least) continue;
            windows_[i].is_reference = false;
            windows_[i].has_left = true;
            if (!is_large) break;
        }
        return true;
    }

    void decide(SensorWindow& window) const {
        if (window.estimate.votes == 0) return;
        Observation& observation = *window.observation;
        Trust& trust = window.sensor->trust;
        trust.repair_sigma = std::sqrt(window.estimate.best.variance * window.sensor->distances.repair_scale);
        const auto is_tame = [&](const Neighbour& neighbour) { return sensors_[neighbour.id].step_stats.is_tame(); };
        window.is_predictable =
            among_twins_ || has_skill_on(*window.sensor) ||
            (window.sensor->step_stats.is_tame() && std::ranges::all_of(window.sensor->neighbours, is_tame));
        if (window.has_value()) {
            trust.mean_offset +=
                (observation.value - window.estimate.best.value - trust.mean_offset) / voting.rough_memory;
            follow_standing(window);
            if (!window.has_left) trust.jump_offset = 0;
            trust.is_overruled = window.has_left && is_at_fault(window, among_twins_);
            observation.is_outvoted = trust.is_overruled;
            observation.is_doubted = window.has_left && !trust.is_overruled;
        }
        observation.may_fill = window.is_predictable && !window.sensor->is_load();
        observation.estimate = window.estimate.best.value;
        observation.estimate_accuracy = observation.accuracy;
        observation.estimate_variance = variance_of_repair(window);
        // A jump may be real if the group has never foretold a change, or until a flood would have begun to fall.
        const bool may_be_flood = trust.jump_offset > voting.flood_levels * std::abs(observation.estimate) &&
                                  trust.outvoted_run <= voting.windows_to_be_ramp;
        observation.may_be_right =
            trust.jump_offset != 0 && !among_twins_ && (may_be_flood || !has_skill_on(*window.sensor));
    }

    // Finds whether it has left its group, or has come back.
    void follow_standing(SensorWindow& window) const {
        Trust& trust = window.sensor->trust;
        Distances& distances = window.sensor->distances;
        const double sigmas = distances.sigmas(window.estimate.distance) / distances.unrest;
        if (window.sensor->is_trusted()) {
            if (window.is_suspect)
                window.has_left = sigmas > (window.is_rough ? voting.trust_sigmas / 2 : voting.trust_sigmas);
            trust = {.has_jumped = window.is_suspect ? 1U : 0U,
                     .last_trusted = window.estimate.best.value,
                     .repair_sigma = trust.repair_sigma,
                     .jump_offset = trust.jump_offset,
                     .mean_offset = trust.mean_offset};
            return;
        }
        const bool jumps = window.jump > voting.jump_sigmas;
        const bool was_spike = trust.outvoted_run == 1;
        if (sigmas < voting.trust_sigmas && (jumps || was_spike)) distances.drift = 0;
        // A fault that came with a jump ends with one, or near the neighbours. One that sticks is not over as they
        // pass.
        const bool agrees = score_of(window) < voting.trust_sigmas &&
                            (trust.has_jumped == 0 || jumps || sigmas < voting.trust_sigmas) &&
                            (!window.is_rough || was_spike) &&
                            (!window.repeats || 2 * window.sensor->step_stats.frozen_run <= trust.outvoted_run);
        trust.agreeing_run = agrees ? trust.agreeing_run + 1 : 0;
        window.has_left =
            trust.agreeing_run < std::min(trust.outvoted_run - (trust.agreeing_run / 2), voting.longest_probation);
        if (!window.has_left && !window.was_overruled && trust.outvoted_run > voting.stuck_windows)
            window.sensor->has_strayed = true;
    }

    void learn(const SensorWindow& window) const {
        GroupSensor& sensor = *window.sensor;
        if (!window.has_value()) {
            ++sensor.step_stats.absences;
            return;
        }
        const Observation& observation = *window.observation;
        const NeighbourEstimate& estimate = window.estimate;
        if (estimate.votes > 0) {
            sensor.trust.outvoted_run = window.has_left ? std::min(sensor.trust.outvoted_run, UINT32_MAX - 1) + 1 : 0;
            sensor.distances.follow(estimate.distance, unrest_around(window));
        }
        if (observation.is_outvoted)
            sensor.step_stats.open_jump = {};
        else
            sensor.step_stats.believe(observation.value, !window.was_overruled);
        const bool is_usable = observation.is_measured && window.may_learn;
        const bool is_sound = sensor.is_trusted() && !window.is_suspect;
        const bool is_believed = observation.is_doubted && sensor.trust.jump_offset == 0;
        if (is_usable && (is_sound || (is_believed && !has_skill_on(sensor))))
            sensor.step_stats.learn(observation.value);
        sensor.step_stats.last_step = is_null(sensor.step_stats.last) ? 0 : observation.value - sensor.step_stats.last;
        sensor.step_stats.last = observation.value;
        sensor.step_stats.absences = 0;
        // A departure that has been kept for long enough slowly becomes the usual.
        const bool is_usual = is_sound || (is_believed && sensor.trust.outvoted_run > windows_to_be_usual(sensor));
        if (!is_usable || !is_usual) return;
        const double weight = is_sound ? sensor.distances.weight() : voting.doubted_weight;
        if (estimate.votes > 0)
            sensor.distances.learn(estimate.distance, std::pow(estimate.best.sigmas_to(observation.value), 2), weight);
        learn_relations(sensor, observation.value, weight);
    }

    void learn_relations(GroupSensor& sensor, double value, double weight) const {
        for (Neighbour& neighbour : sensor.neighbours) {
            if (neighbour.absences > 0) continue;
            const SensorWindow& other = windows_[window_of_[neighbour.id]];
            if (other.is_reference && other.may_learn && other.observation->is_measured)
                neighbour.relation.learn(value, other.observation->value, weight);
        }
    }

    bool among_twins_;
    std::vector<GroupSensor> sensors_;
    std::vector<SensorWindow> windows_;
    std::vector<uint32_t> window_of_;
    std::vector<double> numbers_;
};

// True if the stream declares TWINS, and each group lies within one set of them.
bool is_among_twins(const Plan& plan, const std::vector<NamedColumn>& by) {
    const auto is_grouped_by = [&](size_t key) {
        return std::ranges::any_of(by, [&](const NamedColumn& column) {
            return column.column.kind == ColumnRef::Kind::key && column.column.index == key;
        });
    };
    if (plan.input.schema.keys != plan.output.schema.keys) return false;
    for (const Stage& stage : plan.stages)
        for (const ErrorSpec& errors : stage.effect.errors)
            if (errors.twins) return std::ranges::all_of(*errors.twins, is_grouped_by);
    return false;
}

}  // namespace

Status add_merge_auto(Plan& plan, const MergeMethodRequest& request) {
    DECANT_TRY(request.method.check_arguments({}));
    DECANT_LET(columns, add_marks(plan, request.method));
    const auto make_detector = [among_twins = is_among_twins(plan, request.by)](const Level& /*level*/) {
        return std::make_unique<RelationDetector>(among_twins);
    };
    return add_group_repair(plan, {.text = text_of(request.method),
                                   .columns = columns,
                                   .by = request.by,
                                   .window = request.window,
                                   .make_detector = make_detector,
                                   .windows_to_alert = voting.windows_to_alert});
}

}  // namespace decant
