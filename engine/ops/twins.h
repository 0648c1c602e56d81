// Pairs the readings of one column with those of its sensor's twins. It holds no row back: a reading is compared once
// the twin has got as far, whichever of them reports first.
#pragma once

#include <set>

#include "engine/exec/sensor_states.h"
#include "engine/quality/twin_errors.h"

namespace decant {

class Twins {
public:
    // Sensors are twins if they agree in the keys at the places `by`, which must outlive this.
    Twins(const std::vector<size_t>& by, bool are_angles, const OperatorContext& context)
        : by_(by), are_angles_(are_angles), keys_(context.keys), level_(context.level), members_(context) {}

    // What the closest twin says of a sensor.
    struct Verdict {
        const TwinErrors* errors = nullptr;  // Null if no twin says anything yet. Good until the next call.
        bool is_fresh = false;               // The twin is still reporting.
    };
    // `test` sees each comparison once it is made.
    using Test = std::function<void(const TwinErrors&)>;
    Verdict hear(SensorId id, Time time, double value, const Test& test);

    void sweep(const Progress& progress);
    void persist(Archive& archive) { archive(1, members_, 2, groups_); }

private:
    struct Point {
        Time time;
        double value;

        void persist(Archive& archive) { archive(1, time, 2, value); }
    };
    struct Link {
        std::string partner;  // Its key.
        Time compared = min_time;
        uint64_t unanswered = 0;  // The sensor's readings since the last comparison.
        TwinErrors errors{};

        void persist(Archive& archive) { archive(1, partner, 2, compared, 3, unanswered, 4, errors); }
    };
    struct Member {
        std::vector<Point> recent;
        std::vector<Link> links;
        uint64_t readings = 0;

        void persist(Archive& archive) { archive(1, recent, 2, links, 3, readings); }
    };
    using Place = std::pair<std::string, std::string>;  // A group, and a key in it.

    [[nodiscard]] Place place_of(SensorId id) const;
    [[nodiscard]] const Member* member_with(const std::string& key) const;
    void find_partners(SensorId id, Member& member) const;
    void compare(const Member& member, Link& link, const Test& test) const;

    const std::vector<size_t>& by_;
    bool are_angles_;
    std::shared_ptr<KeyTable> keys_;
    Level level_;
    SensorStates<Member> members_;
    std::set<Place> groups_;
};

}  // namespace decant
