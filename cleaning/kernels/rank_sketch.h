// A bounded summary of many values, from which any quantile can be read with a known error in its rank.
//
// A value at level h stands for 2^h. To make room, a level is sorted and every other value moves up, as in the sketch
// of Karnin, Lang and Liberty. That shifts any rank by 2^h at most, and as often up as down.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/state/archive.h"

namespace decant {

// Values in order, each of which may stand for several.
class Distribution {
public:
    explicit Distribution(std::vector<double> values);
    // Each pair is a value and how many it stands for.
    explicit Distribution(std::vector<std::pair<double, double>> weighted);

    // Linear between the two nearest ranks, as numpy and R do by default.
    [[nodiscard]] double quantile(double share) const;
    [[nodiscard]] double count_near(double value, double reach) const;
    [[nodiscard]] double range() const { return sorted_.back() - sorted_.front(); }

private:
    [[nodiscard]] double count_before(size_t place) const {
        return counts_before_.empty() ? static_cast<double>(place) : counts_before_[place];
    }

    std::vector<double> sorted_;
    std::vector<double> counts_before_;  // With one more for the end. Empty if each value stands for itself.
};

class RankSketch {
public:
    void add(double value, uint64_t count = 1);
    void merge(const RankSketch& other);
    // `seed` decides which values stay, so the same calls always give the same sketch.
    void shrink_to(size_t most_values, uint64_t seed);

    // There must be some values.
    [[nodiscard]] Distribution distribution() const;
    // How far a rank in the distribution may be from the true one, if its error is within `z` standard deviations.
    [[nodiscard]] double rank_error(double z) const;

    void persist(Archive& archive) { archive(1, levels_, 2, rank_variance_); }

private:
    void halve(size_t level, uint64_t seed);

    std::vector<std::vector<double>> levels_;
    double rank_variance_ = 0;  // An upper bound.
};

}  // namespace decant
