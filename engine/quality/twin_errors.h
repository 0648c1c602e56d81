// Learns a sensor's error, at every time scale, from how it differs from a twin that measures the same thing.
//
// A constant offset and gain between the two are left out, since they are the accuracy's business. The rest is put down
// wholly to each of them, since two cannot tell whose it is.
#pragma once

#include <array>

#include "engine/data/quality.h"
#include "engine/quality/level.h"

namespace decant {

class TwinErrors {
public:
    // The readings that `slow_difference` is about a mean of.
    static constexpr double slow_readings = 31;

    // Two values of one moment, which is `gap_s` after the last.
    void learn(double own, double other, double gap_s, const Level& level);

    [[nodiscard]] uint64_t pairs() const { return pairs_; }
    // `unknown` until there have been a few pairs.
    [[nodiscard]] double variance() const { return pairs_ < fewest_pairs ? unknown : factor_ * tail_ * power(0); }
    [[nodiscard]] const Colour& colour() const { return colour_; }
    // The last pair's difference, and a mean of the last few.
    [[nodiscard]] double difference() const { return differences_[0]; }
    [[nodiscard]] double slow_difference() const { return means_[2]; }
    // How far apart the two have been in each of the last few pairs, so that a spike does not count.
    [[nodiscard]] double disagreement() const {
        return std::min({std::abs(differences_[0]), std::abs(differences_[1]), std::abs(differences_[2])});
    }

    void persist(Archive& archive) {
        archive(1, pairs_, 2, weight_, 3, mean_level_, 4, mean_offset_, 5, level_variance_, 7, covariance_, 8,
                differences_, 9, means_, 10, recent_, 11, usual_, 12, factor_, 13, colour_, 14, tail_, 15, wild_run_,
                16, late_mean_, 17, late_squares_);
    }

private:
    static constexpr uint64_t fewest_pairs = 8;
    static constexpr size_t scales = 8;

    [[nodiscard]] double power(size_t scale) const { return (recent_.at(scale) + usual_.at(scale)) / 2; }
    bool started_badly(double offset);
    void learn_colour(const Level& level);

    uint64_t pairs_ = 0;
    double weight_ = 0;
    // The line that gives the offset between the two from their mean level.
    double mean_level_ = 0;
    double mean_offset_ = 0;
    double level_variance_ = 0;
    double covariance_ = 0;

    // Of the offsets since the number of pairs last doubled.
    double late_mean_ = 0;
    double late_squares_ = 0;

    std::array<double, 3> differences_{};  // The newest first.
    uint32_t wild_run_ = 0;
    std::array<double, scales> means_{};   // Fading means of 1, 4, 16, ... differences,
    std::array<double, scales> recent_{};  // and their mean squares: lately,
    std::array<double, scales> usual_{};   // and in the long run.
    double factor_ = 1;                    // For the error of the estimate itself.
    double tail_ = 1;                      // For differences that come in bursts.
    Colour colour_;
};

}  // namespace decant
