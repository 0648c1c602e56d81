// What MERGE USING auto has learned of one sensor. A *distance* is from the median of what its neighbours predict, in
// the standard deviations that their relations state.
#pragma once

#include "cleaning/kernels/resolution.h"
#include "cleaning/merge/relation.h"

namespace decant {

// A jump that was not overruled. If the sensor stays there, such jumps are its way.
struct OpenJump {
    double from = 0;
    double size = 0;
    uint32_t age = 0;

    void persist(Archive& archive) { archive(1, from, 2, size, 3, age); }
};

// How its values move from one window to the next.
struct StepStats {
    double last = null_real;
    double steps = 0;
    double variance = 0;
    Resolution resolution;
    double roughness = 0;  // The mean of its last few steps, in usual steps.
    double shaking = 0;    // The mean of the same steps, over the error that a repair would have.
    double frozen_run = 0;
    double record = 0;  // The largest step that it has been believed to make, slowly fading.
    double last_step = 0;
    OpenJump open_jump;
    double mean_step = 0;  // The mean size of the last few.
    double absences = 0;   // Windows since `last`.

    [[nodiscard]] double least_variance() const {
        return std::max(std::pow(resolution.near(is_null(last) ? 1 : last), 2) / 2, 1e-300);
    }
    // The size of a step to `value`, in the sensor's usual steps.
    [[nodiscard]] double jump_to(double value) const {
        return steps < voting.windows_to_judge ? 0 : step_to(value) / usual_step();
    }
    [[nodiscard]] double step_to(double value) const { return std::abs(value - last) / std::sqrt(1 + absences); }
    [[nodiscard]] double usual_step() const { return std::sqrt(std::max(variance, least_variance())); }
    // Its steps have been like noise, with no events among them.
    [[nodiscard]] bool is_tame() const { return record <= voting.tame_steps * usual_step(); }

    // Noise goes to and fro, and a flood does not: only as much of a step counts as undoes the one before.
    void track_roughness(double value, double jump, double repair_sigma) {
        constexpr double undone_by_white_noise = 0.5;
        const double step = value - last;
        const double undone = step * last_step < 0 ? std::min(1.0, -last_step / step) / undone_by_white_noise : 0;
        const double in_repair_errors = undone * std::abs(step) / repair_sigma;
        jump *= undone;
        mean_step += (std::abs(step) - mean_step) / voting.rough_memory;
        roughness += (std::min(jump, 4 * voting.jump_sigmas) - roughness) / voting.rough_memory;
        shaking += (std::min(in_repair_errors, 4.0) - shaking) / voting.rough_memory;
    }
    // Is the sensor so noisy that a repair is the better value?
    [[nodiscard]] bool is_rough(double share) const {
        return roughness > voting.rough_steps * share && shaking > voting.rough_errors * share;
    }

    // For each value that is not overruled. The jump by which a fault ends does not count.
    void believe(double value, bool was_sound) {
        if (jump_to(value) > voting.jump_sigmas)
            open_jump = {last, was_sound && absences == 0 ? step_to(value) : 0};
        else if (std::abs(value - open_jump.from) < open_jump.size / voting.hold_ratio)
            open_jump = {};
        else if (open_jump.size > 0 && ++open_jump.age >= voting.windows_to_believe)
            record = std::max(record, voting.jump_records * std::exchange(open_jump, {}).size);
    }

    void learn(double value) {
        if (is_null(last)) return;
        resolution.observe(last, value, voting.resolution_creep);
        steps = std::min(steps + 1, voting.step_memory);
        record = std::max(
            record * (1 - (1 / voting.relation_memory)),
            std::min(step_to(value), voting.record_growth * std::max(record, voting.tame_steps * usual_step())));
        const double most = steps > voting.windows_to_judge ? voting.step_clip * std::max(variance, least_variance())
                                                            : std::numeric_limits<double>::max();
        variance += (std::min(std::pow(step_to(value), 2), most) - variance) / steps;
    }
    void persist(Archive& archive) {
        archive(1, last, 2, steps, 3, variance, 4, resolution, 5, roughness, 6, shaking, 7, frozen_run, 8, record, 9,
                absences, 10, last_step, 11, mean_step, 12, open_jump);
    }
};

// How far it keeps from its neighbours.
struct Distances {
    double windows = 0;
    double last = 0;
    double scale = 1;    // The mean square.
    double renewal = 2;  // The mean square of the distance's change in a window.
    double drift = 0;    // The mean of the last few.
    double drift_scale = 1;
    double unrest = 1;        // How many times further apart than usual its neighbours are.
    double repair_scale = 1;  // The mean square error of estimates, over what they state.

    [[nodiscard]] double sigmas(double distance) const { return std::abs(distance) / std::sqrt(scale); }
    [[nodiscard]] double drift_with(double distance) const {
        const double most = voting.leave_sigmas * std::sqrt(scale) * unrest;
        return drift + ((std::clamp(distance, -most, most) - drift) / voting.drift_memory);
    }
    // From 0 for noise, to 1 where a distance lasts for many windows.
    [[nodiscard]] double persistence() const { return std::max(0.0, 1 - (renewal / scale)); }
    // Where distances last, many windows have shown only a few of those that are normal.
    [[nodiscard]] double inexperience() const { return 1 / (0.25 + (windows * std::min(1.0, renewal / scale / 2))); }

    // The distance in standard deviations: in this window or over the last few, whichever is worse.
    [[nodiscard]] double score(double distance, double unrest_now) const {
        const double worse = std::max(sigmas(distance), std::abs(drift_with(distance)) / std::sqrt(drift_scale));
        return worse / std::max(unrest, unrest_now / 2) / std::sqrt(1 + (voting.caution * inexperience()));
    }

    void follow(double distance, double unrest_now) {
        drift = drift_with(distance);
        unrest = std::max(1.0, unrest + ((unrest_now - unrest) / voting.rough_memory));
    }
    // A sensor that is beginning to drift must not teach that drifting is normal.
    [[nodiscard]] double weight() const {
        return std::abs(drift) / std::sqrt(drift_scale) / unrest > voting.drift_sigmas ? voting.doubted_weight : 1;
    }

    void learn(double distance, double squared_repair_sigmas, double its_weight) {
        windows = std::min(windows + its_weight, voting.relation_memory);
        const double share = its_weight / (windows + voting.prior_windows);
        const auto update = [&](double& mean, double square, double most) {
            mean += share * (std::min(square, most) - mean);
        };
        update(scale, distance * distance, voting.distance_clip * scale);
        scale = std::max(scale, 0.25);
        update(drift_scale, drift * drift, voting.distance_clip * drift_scale);
        drift_scale = std::max(drift_scale, scale / (2 * voting.drift_memory));
        update(repair_scale, squared_repair_sigmas, voting.step_clip * repair_scale);
        renewal +=
            its_weight / windows * (std::min(std::pow(distance - last, 2), voting.distance_clip * scale) - renewal);
        last = distance;
    }
    void persist(Archive& archive) {
        archive(1, windows, 2, last, 3, scale, 4, renewal, 5, drift, 6, drift_scale, 7, unrest, 8, repair_scale);
    }
};

}  // namespace decant
