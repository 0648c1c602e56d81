// One sensor as MERGE USING auto knows it: over time, and in the present window.
#pragma once

#include "cleaning/merge/group_detector.h"
#include "cleaning/merge/sensor_stats.h"
#include "engine/health/habits.h"

namespace decant {

struct Neighbour {
    SensorId id;
    uint32_t absences = 0;
    Relation relation{};

    void persist(Archive& archive) { archive(1, id, 2, absences, 3, relation); }
};

struct Trust {
    uint32_t outvoted_run = 0;
    uint32_t agreeing_run = 0;
    uint32_t appeal_run = 0;
    uint32_t ramp_run = 0;    // Steep steps back that have followed its jump at once.
    uint32_t has_jumped = 0;  // The sensor's fault began with a jump.
    double last_trusted = 0;  // The neighbours' estimate when the sensor was last trusted.
    double repair_sigma = unknown;
    // How far a jump took it from the estimate, for as long as that holds; else 0. Null until that is known.
    double jump_offset = null_real;
    double mean_offset = 0;    // From the estimate, over the last few windows.
    bool is_overruled = true;  // It counts only while the sensor is not trusted.

    void persist(Archive& archive) {
        archive(1, outvoted_run, 2, agreeing_run, 3, appeal_run, 4, has_jumped, 5, last_trusted, 6, repair_sigma, 7,
                jump_offset, 8, is_overruled, 9, mean_offset, 10, ramp_run);
    }
};

struct GroupSensor {
    StepStats step_stats;
    Distances distances;
    Trust trust;
    std::vector<Neighbour> neighbours;
    uint32_t rounds = 0;
    uint32_t candidate = 0;
    Habits habits;
    double last_reading = null_real;
    uint32_t switches = 0;     // Lasting jumps to or from a standby.
    bool has_strayed = false;  // It has been doubted for long and has come back, so it sees things of its own.

    [[nodiscard]] bool is_trusted() const { return trust.outvoted_run == 0; }
    // Its neighbours cannot know when it will be switched, so they have no say on it.
    [[nodiscard]] bool is_load() const { return switches >= voting.switches_to_be_load; }
    void persist(Archive& archive) {
        archive(1, step_stats, 2, distances, 3, trust, 4, neighbours, 5, rounds, 6, candidate, 7, habits, 8,
                last_reading, 9, switches, 10, has_strayed);
    }
};

// What the neighbours say of one sensor.
struct NeighbourEstimate {
    size_t votes = 0;
    Guess median{};
    Guess best{};
    double signal_variance = 0;
    double distance = 0;
};

// One sensor in one window.
struct SensorWindow {
    Observation* observation;
    GroupSensor* sensor;
    bool is_reference;
    double jump = 0;
    bool is_suspect = false;
    bool is_rough = false;
    bool was_overruled = false;
    bool has_left = false;        // It disagrees with its group, or has not yet agreed for long enough.
    bool repeats = false;         // It repeats itself for longer than ever before.
    bool is_off = false;          // It reads zero or is a switched load, and is taken at its word.
    bool is_predictable = false;  // Its group has foretold its changes, or none of them has had any but noise.
    bool may_learn = true;        // False for a spike that comes before steps can be judged.
    NeighbourEstimate estimate{};

    [[nodiscard]] bool has_value() const { return !is_null(observation->value) && !is_off; }
};

}  // namespace decant
