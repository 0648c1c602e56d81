#include "cleaning/kernels/rank_sketch.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

namespace decant {
namespace {

// Every bit of the number has a say in the answer.
bool toss(uint64_t number) {
    constexpr uint64_t golden_ratio = 0x9E37'79B9'7F4A'7C15;
    for (int round = 0; round < 3; ++round) number = (number ^ (number >> 29U)) * golden_ratio;
    return (number >> 63U) != 0;
}

double weight_at(size_t level) {
    return std::ldexp(1.0, static_cast<int>(level));
}

}  // namespace

Distribution::Distribution(std::vector<double> values) : sorted_(std::move(values)) {
    std::ranges::sort(sorted_);
}

Distribution::Distribution(std::vector<std::pair<double, double>> weighted) : counts_before_{0} {
    std::ranges::sort(weighted);
    for (const auto& [value, count] : weighted) {
        sorted_.push_back(value);
        counts_before_.push_back(counts_before_.back() + count);
    }
}

double Distribution::quantile(double share) const {
    const size_t last = sorted_.size() - 1;
    const double rank = std::clamp(share, 0.0, 1.0) * (count_before(last + 1) - 1);
    if (counts_before_.empty()) {
        const auto below = static_cast<size_t>(rank);
        return std::lerp(sorted_[below], sorted_[std::min(below + 1, last)], rank - std::floor(rank));
    }
    // A value lies in the middle of the ranks that it stands for.
    const auto rank_of = [&](size_t place) { return (counts_before_[place] + counts_before_[place + 1] - 1) / 2; };
    const auto own = static_cast<size_t>(std::ranges::upper_bound(counts_before_, rank) - counts_before_.begin()) - 1;
    const size_t above = rank < rank_of(own) ? own : own + 1;
    if (above == 0 || above > last) return sorted_[own];
    return std::lerp(sorted_[above - 1], sorted_[above],
                     (rank - rank_of(above - 1)) / (rank_of(above) - rank_of(above - 1)));
}

double Distribution::count_near(double value, double reach) const {
    const auto count_while = [&](const auto& holds) {
        return count_before(static_cast<size_t>(std::ranges::partition_point(sorted_, holds) - sorted_.begin()));
    };
    return count_while([&](double other) { return other - value <= reach; }) -
           count_while([&](double other) { return other - value < -reach; });
}

void RankSketch::add(double value, uint64_t count) {
    for (size_t level = 0; count > 0; ++level, count /= 2) {
        if (level == levels_.size()) levels_.emplace_back();
        if (count % 2 == 1) levels_[level].push_back(value);
    }
}

void RankSketch::merge(const RankSketch& other) {
    levels_.resize(std::max(levels_.size(), other.levels_.size()));
    for (size_t level = 0; level < other.levels_.size(); ++level)
        levels_[level].insert(levels_[level].end(), other.levels_[level].begin(), other.levels_[level].end());
    rank_variance_ += other.rank_variance_;
}

void RankSketch::shrink_to(size_t most_values, uint64_t seed) {
    // The error is least when each level has √2 times as many values as the one below it.
    const auto crowding = [&](size_t level) {
        const auto size = static_cast<double>(levels_[level].size());
        return size < 2 ? 0 : size * size / weight_at(level);
    };
    for (;;) {
        size_t values = 0;
        size_t fullest = 0;
        for (size_t level = 0; level < levels_.size(); ++level) {
            values += levels_[level].size();
            if (crowding(level) > crowding(fullest)) fullest = level;
        }
        if (values <= most_values || crowding(fullest) == 0) break;
        halve(fullest, seed);
    }
    for (std::vector<double>& level : levels_) level.shrink_to_fit();
}

void RankSketch::halve(size_t level, uint64_t seed) {
    if (level + 1 == levels_.size()) levels_.emplace_back();
    std::vector<double>& values = levels_[level];
    rank_variance_ += weight_at(2 * level);
    // Of an odd number, the oldest stays behind.
    const size_t left = values.size() % 2;
    const std::span<double> paired = std::span(values).subspan(left);
    std::ranges::sort(paired);
    const bool takes_upper = toss(seed + std::bit_cast<uint64_t>(rank_variance_) + std::bit_cast<uint64_t>(paired[0]));
    for (size_t i = takes_upper ? 1 : 0; i < paired.size(); i += 2) levels_[level + 1].push_back(paired[i]);
    values.resize(left);
}

Distribution RankSketch::distribution() const {
    std::vector<std::pair<double, double>> weighted;
    for (size_t level = 0; level < levels_.size(); ++level)
        for (const double value : levels_[level]) weighted.emplace_back(value, weight_at(level));
    return Distribution(std::move(weighted));
}

// The second term is for the ranks between two of the values that are left.
double RankSketch::rank_error(double z) const {
    return rank_variance_ > 0 ? (z * std::sqrt(rank_variance_)) + weight_at(levels_.size() - 1) : 0;
}

}  // namespace decant
