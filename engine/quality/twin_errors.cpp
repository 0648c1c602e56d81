#include "engine/quality/twin_errors.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace decant {
namespace {

// The long run is the longer of these.
constexpr double memory_in_pairs = 30'000;
constexpr double memory_s = 500 * 3600;
constexpr double recent_memory = 1'000;
// A jam must not widen the bars for weeks after it. If it never ends, a twin has changed, and all is learned anew.
constexpr uint32_t longest_glitch = 10;
constexpr uint32_t lasting_change = 2'000;
constexpr double clip_in_deviations = 12;
constexpr uint64_t pairs_before_clipping = 32;
// Nor must a glitch among the first pairs, which nothing could clip. It shows in a variance so many times the later
// one.
constexpr double bad_start = 100;
constexpr uint64_t pairs_to_judge_start = 2'048;
constexpr double largest_gain = 1.5;  // One reads seven times as much as the other.
constexpr uint64_t pairs_between_colours = 64;
// The tail rises by this share while a mean is outside its 99% bar, and falls so that this many are.
constexpr double tail_step = 0.008;
constexpr double wanted_misses = 0.004;
constexpr double widest_tail = 4;

double length_of(size_t scale) {
    return static_cast<double>(uint64_t{1} << (2 * scale));
}

// A fading mean lets through as much as a sharp cut at this frequency would.
double cutoff_of(size_t scale) {
    return 0.5 / ((2 * length_of(scale)) - 1);
}

}  // namespace

void TwinErrors::learn(double own, double other, double gap_s, const Level& level) {
    const double both = (own / 2) + (other / 2);
    const double offset = own - other;
    if (!std::isfinite(squared(both) + squared(offset))) return;
    if (pairs_++ == 0) {
        mean_level_ = both;
        mean_offset_ = offset;
        weight_ = 1;
        return;
    }
    // A gain shows only as far as the level varies more than the difference does.
    const double doubt = level_variance_ + usual_[0];
    const double gain =
        pairs_ > pairs_before_clipping && doubt > 0 ? std::clamp(covariance_ / doubt, -largest_gain, largest_gain) : 0;
    const double rise = both - mean_level_;
    // In this sensor's own unit.
    const double difference = (offset - mean_offset_ - (gain * rise)) / (1 - (gain / 2));
    differences_ = {difference, differences_[0], differences_[1]};
    const double reach = clip_in_deviations * std::sqrt(variance());
    const bool is_wild = pairs_ > pairs_before_clipping && reach > 0 && std::abs(difference) > reach;
    wild_run_ = is_wild ? wild_run_ + 1 : 0;
    if (wild_run_ >= lasting_change || started_badly(offset)) *this = {};
    if (pairs_ == 0 || wild_run_ > longest_glitch) return;
    const double miss = is_wild ? std::copysign(reach, difference) : difference;

    weight_ = std::min(weight_ + 1, std::max(memory_in_pairs, gap_s > 0 ? memory_s / gap_s : 0));
    const double share = 1 / weight_;
    if (!is_wild) {
        const double away = offset - mean_offset_;
        mean_level_ += share * rise;
        level_variance_ += share * (squared(rise) - level_variance_);
        covariance_ += share * ((rise * away) - covariance_);
    }
    mean_offset_ += share * (is_wild ? miss : offset - mean_offset_);

    const double misses = weight_ - 1;
    for (size_t scale = 0; scale < scales; ++scale) {
        means_[scale] += (miss - means_[scale]) / length_of(scale);
        recent_[scale] += (squared(means_[scale]) - recent_[scale]) / std::min(misses, recent_memory);
        usual_[scale] += (squared(means_[scale]) - usual_[scale]) / misses;
    }
    const bool is_miss = squared(means_[2]) > squared_z_of_99 * tail_ * factor_ * power(2);
    tail_ = std::clamp(tail_ * (1 + (tail_step * ((is_miss ? 1 : 0) - wanted_misses))), 1.0, widest_tail);
    if (pairs_ % pairs_between_colours == 0 || std::has_single_bit(pairs_)) learn_colour(level);
}

bool TwinErrors::started_badly(double offset) {
    constexpr double rounding = 1e-20;
    if (pairs_ > pairs_to_judge_start) return false;
    const auto late = static_cast<double>(pairs_ - std::bit_floor(pairs_ - 1));
    const double away = offset - late_mean_;
    late_mean_ += away / late;
    late_squares_ += away * (offset - late_mean_);
    if (!std::has_single_bit(pairs_)) return false;
    const double variance = std::exchange(late_squares_, 0) / late;
    return pairs_ >= pairs_before_clipping && variance > rounding * usual_[0] && usual_[0] > bad_start * variance;
}

void TwinErrors::learn_colour(const Level& level) {
    // A mean that is longer than the history has not settled, and the offset has taken up what is slower still.
    size_t known = 1;
    while (known < scales && 4 * length_of(known) <= weight_) ++known;
    std::array<double, scales> powers{power(0)};
    for (size_t scale = 1; scale < scales; ++scale) powers.at(scale) = std::min(power(scale), powers.at(scale - 1));
    // Between two scales the variance grows as a power of the frequency, as it does for white and for flicker noise.
    colour_ = Colour::cumulative([&](double frequency) {
        size_t scale = 0;
        while (scale + 1 < known && frequency < cutoff_of(scale + 1)) ++scale;
        const double above = powers.at(scale);
        if (scale + 1 == known || above == 0) return above * frequency / cutoff_of(scale);
        const double place = std::log(frequency / cutoff_of(scale)) / std::log(cutoff_of(scale + 1) / cutoff_of(scale));
        return above * std::pow(powers.at(scale + 1) / above, place);
    });
    // Errors that are alike say less of their size. The share that is slow counts once in each of its spans.
    double squares = 1;
    for (size_t scale = 1; scale < known && usual_[0] > 0; ++scale)
        squares = std::max(squares, length_of(scale) * squared(usual_.at(scale) / usual_[0]));
    constexpr double least_freedom = 3;
    factor_ = level.estimation_factor(std::max(least_freedom, weight_ / squares));
}

}  // namespace decant
