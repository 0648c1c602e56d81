// Makes an aggregate go round the circle.
#pragma once

#include <array>
#include <numbers>

#include "cleaning/aggregates/aggregate.h"

namespace decant {

// The circle must be cut somewhere, and where is known only at the end. So the values are gathered for four cuts, and
// the one that lies opposite their mean direction is used.
template <class Kind>
class Round {
public:
    static constexpr std::string_view quality_rule = Kind::quality_rule;

    void add(const Sample& sample, size_t capacity) {
        const double angle = normal_angle(sample.measurement.value);
        east_ += std::sin(angle * radians_per_degree);
        north_ += std::cos(angle * radians_per_degree);
        Sample turned = sample;
        for (size_t cut = 0; cut < cuts; ++cut) {
            const double turns = std::round((middle_of(cut) - angle) / full_turn);
            turned.measurement.value = angle + (turns * full_turn);
            if constexpr (requires { by_cut_.at(cut).add(turned); })
                by_cut_.at(cut).add(turned);
            else
                by_cut_.at(cut).add(turned, std::max(limits::exact_pane_values, capacity / cuts));
        }
    }

    void merge(const Round& other) {
        east_ += other.east_;
        north_ += other.north_;
        for (size_t cut = 0; cut < cuts; ++cut) by_cut_.at(cut).merge(other.by_cut_.at(cut));
    }

    Estimate finish(const Evidence& evidence) {
        const double mean = normal_angle(std::atan2(east_, north_) / radians_per_degree);
        const auto cut = static_cast<size_t>(std::lround(mean * cuts / full_turn)) % cuts;
        double& last = evidence.memory.last;
        last = middle_of(cut) + turn_between(middle_of(cut), last);
        return by_cut_.at(cut).finish(evidence);
    }

    void persist(Archive& archive) { archive(1, by_cut_, 2, east_, 3, north_); }

private:
    static constexpr size_t cuts = 4;
    static constexpr double radians_per_degree = std::numbers::pi / 180;
    static double middle_of(size_t cut) { return full_turn * static_cast<double>(cut) / cuts; }

    std::array<Kind, cuts> by_cut_{};
    double east_ = 0;
    double north_ = 0;
};

}  // namespace decant
