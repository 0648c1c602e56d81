#include "cleaning/merge/evidence.h"

namespace decant {
namespace {

// The share of the signal's variance that a relation leaves unexplained.
double unexplained_by(const Relation& relation) {
    const bool is_known = relation.windows() >= voting.windows_to_judge && relation.own_variance() > 0;
    return is_known ? relation.scatter() / relation.own_variance() : 1;
}

bool is_explained_within(const GroupSensor& sensor, double share) {
    return std::ranges::any_of(sensor.neighbours,
                               [&](const Neighbour& its) { return unexplained_by(its.relation) < share; });
}

// A neighbour has long foretold it to within its noise, and it has crept away by no more than that one has foretold.
bool has_drifted(const SensorWindow& window, double offset) {
    const GroupSensor& sensor = *window.sensor;
    const uint32_t run = sensor.trust.outvoted_run;
    const bool begins =
        run == voting.windows_to_be_drift && std::abs(offset) > voting.trust_sigmas * sensor.trust.repair_sigma;
    const bool goes_on = run > voting.windows_to_be_drift && window.was_overruled;
    if ((!begins && !goes_on) || sensor.has_strayed || sensor.distances.persistence() > voting.twin_persistence)
        return false;
    const double sigmas = begins ? voting.drift_share : voting.range_sigmas;
    return std::ranges::any_of(sensor.neighbours, [&](const Neighbour& neighbour) {
        const Relation& relation = neighbour.relation;
        return relation.windows() >= voting.windows_to_be_twins && unexplained_by(relation) < voting.twin_skill &&
               squared(offset / sigmas) < relation.own_variance();
    });
}

// A biased sensor goes on with its usual steps. A flood that came at once falls steeply, in like steps.
bool has_decayed(const SensorWindow& window, double offset) {
    const StepStats& steps = window.sensor->step_stats;
    Trust& trust = window.sensor->trust;
    // Its top may take a second window.
    if (trust.outvoted_run == 0 || trust.outvoted_run > trust.ramp_run + 2) return false;
    const double fall = std::copysign(1.0, offset) * (steps.last - window.observation->value);
    const double before = std::abs(steps.last_step);
    const bool is_alike =
        trust.ramp_run == 0 || (fall < voting.hold_ratio * before && before < voting.hold_ratio * fall);
    if (fall > voting.ramp_steps * steps.usual_step() && is_alike) ++trust.ramp_run;
    return trust.ramp_run >= voting.windows_to_be_ramp;
}

// It has jumped to or from a standby, and has been steady since, as a flood is not.
bool has_switched(const SensorWindow& window) {
    const Trust& trust = window.sensor->trust;
    const double value = window.observation->value;
    const double low = std::min(std::abs(value), std::abs(trust.last_trusted));
    return trust.has_jumped != 0 && trust.outvoted_run == voting.longest_pulse && !is_marker(value) &&
           window.sensor->step_stats.mean_step < voting.steady_share * std::abs(value - trust.last_trusted) &&
           low < voting.standby_share * std::max(value, trust.last_trusted);
}

// One step of its own has taken it out of the group, and it has never been believed to make such a step.
bool has_jumped_away(const SensorWindow& window, double offset) {
    const GroupSensor& sensor = *window.sensor;
    const double step = sensor.step_stats.step_to(window.observation->value);
    if (step < std::abs(offset) / voting.hold_ratio) return false;
    // A machine that starts is as real as one that stops.
    const double value = window.observation->value;
    if (std::abs(sensor.step_stats.last) < voting.idle_share * value && !is_marker(value)) return false;
    // A steep stretch of a departure that is under way is no jump.
    const double before = std::copysign(1.0, offset) * sensor.step_stats.last_step;
    if (!sensor.is_trusted() && before > voting.calm_share * step) return false;
    // Where the whole group moves quickly, a jump shows only against the others.
    const bool is_sudden = sensor.is_trusted() && std::abs(window.estimate.distance - sensor.distances.last) >
                                                      voting.jump_sigmas * std::sqrt(sensor.distances.renewal);
    return (window.jump > voting.jump_sigmas || is_sudden) && step > voting.jump_errors * sensor.trust.repair_sigma &&
           step > voting.jump_records * sensor.step_stats.record;
}

}  // namespace

bool has_skill_on(const GroupSensor& sensor) {
    return is_explained_within(sensor, voting.skill);
}

uint32_t windows_to_be_usual(const GroupSensor& sensor) {
    return is_explained_within(sensor, voting.close_skill) ? voting.close_windows : voting.windows_to_be_usual;
}

bool is_at_fault(const SensorWindow& window, bool among_twins) {
    const GroupSensor& sensor = *window.sensor;
    Trust& trust = window.sensor->trust;
    const double offset = window.observation->value - window.estimate.best.value;
    if (is_null(trust.jump_offset)) trust.jump_offset = !sensor.is_trusted() && trust.has_jumped != 0 ? offset : 0;
    const double ratio = offset / trust.jump_offset;
    const double step = sensor.step_stats.step_to(window.observation->value);
    const bool holds = ratio < voting.hold_ratio && ratio > 1 / voting.hold_ratio;
    // A sensor that has jumped and then turns noisy is no better for it.
    const bool is_shaken = window.is_rough && trust.jump_offset != 0 && trust.outvoted_run > voting.longest_pulse;
    if (!holds && !is_shaken) {
        const bool jumps = has_jumped_away(window, offset) && trust.agreeing_run == 0;
        // A bias ends by going back. A sensor that goes on to a third level is one that steps.
        if (jumps && trust.jump_offset != 0 && trust.outvoted_run > voting.longest_pulse && !has_skill_on(sensor))
            window.sensor->step_stats.record = step;
        trust.jump_offset = jumps ? offset : 0;
    }
    if (has_decayed(window, offset)) trust.jump_offset = 0;

    if (among_twins) return true;
    if (has_switched(window)) ++window.sensor->switches;
    if (!window.is_predictable) return false;
    // SMOOTH has looked ahead and kept it, so it may be a pulse.
    if (!has_skill_on(sensor) && window.observation->is_suspect && trust.outvoted_run < voting.longest_pulse)
        return false;
    // Noise lies on both sides of the estimate, and a rough flood on one.
    const bool is_noise = window.is_rough && std::abs(trust.mean_offset) < sensor.step_stats.mean_step &&
                          std::abs(offset) > voting.rough_offset * trust.repair_sigma;
    return trust.jump_offset != 0 || is_noise || window.repeats || has_drifted(window, offset);
}

double variance_of_repair(const SensorWindow& window) {
    const Distances& distances = window.sensor->distances;
    const Trust& trust = window.sensor->trust;
    const Guess& best = window.estimate.best;
    // Errors that last have long tails, and grow as the signal moves on from where the sensor was last trusted.
    const double moved = squared(best.value - trust.last_trusted) / (window.estimate.signal_variance + best.variance);
    const double lasting = std::pow(distances.persistence(), voting.persistence_power);
    return or_unknown(voting.repair_margin * squared(trust.repair_sigma) *
                      (1 + (voting.tail_growth * distances.inexperience())) *
                      (1 + (lasting * (1 + (voting.tail_growth * moved)))));
}

}  // namespace decant
