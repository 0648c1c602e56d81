#include "engine/quality/noise.h"

#include <algorithm>
#include <bit>
#include <span>

namespace decant {
namespace {

// Neighbouring residuals share two readings, so each is worth 18/35 of a degree of freedom.
constexpr double freedom_per_residual = 18.0 / 35.0;
// A ratio of variances: 5 sigma.
constexpr double outlier_ratio = 25;
// A spike spoils three residuals and a step two. A longer run is louder noise.
constexpr uint32_t longest_outlier_run = 7;

// A block's mean ratio, clipped at 4, is 0.92 +- 0.2 on steady noise, 2.1 when sigma doubles and 0.25 when it halves.
constexpr uint32_t block_length = 64;
constexpr double block_clip = 4;
// One block beyond the first of these bounds is a change, and so are two in a row beyond the second.
constexpr std::array block_louder{2.2, 1.5};
constexpr std::array block_quieter{0.2, 0.5};

// The median of a few squares is itself noisy, so only what is far above it is left out.
constexpr double outlier_ratio_to_median = 200;
constexpr double rounding_of_doubles = 1e-12;

// The colour is fitted at each doubling of the readings from the first of these, and then at each multiple of the
// second.
constexpr uint32_t first_fit = 32;
constexpr uint32_t readings_between_fits = 256;
constexpr float usual_memory = 2'048;
// Fewer residuals give no unit for the ladder.
constexpr uint16_t fewest_for_ladder = 6;

}  // namespace

NoiseEstimate::Factors NoiseEstimate::factors_for(const Level& level) {
    Factors factors{unknown};
    for (uint32_t seen = 1; seen <= memory; ++seen)
        factors.push_back(level.estimation_factor(1 + (freedom_per_residual * (seen - 1))));
    return factors;
}

void NoiseEstimate::learn_from(Time time, double value, const auto& watch) {
    if (readings_ > 0) {
        const double step = std::abs(value - values_[1]);
        if (step == 0 && time == times_[1]) return;  // Sent twice: it says nothing about the noise.
        if (step > 0) {
            smallest_step_ = std::min(smallest_step_, step);
            if (steps_ < steps_to_trust_resolution) ++steps_;
        }
        // On a steep trend every step is large, but two of them still differ by a multiple of the resolution.
        const double bend = std::abs(value - values_[1] - (values_[1] - values_[0]));
        if (bend < smallest_step_ && readings_ > 1 && bend > rounding_of_doubles * (std::abs(value) + step))
            smallest_step_ = bend;
    }
    if (++readings_ == 8 * recent_size) readings_ -= 4 * recent_size;
    if (readings_ > 2) {
        const auto gap = static_cast<double>(time - times_[1]);
        const double change = value - values_[1];
        const double square =
            squared_bend(static_cast<double>(times_[1] - times_[0]), values_[1] - values_[0], gap, change);
        const double per_unit = 1 / fast_variance();
        if (weight_ >= fewest_for_ladder) [[likely]] {
            ladder_.climb(gap, change, square, per_unit, watch);
            const uint32_t steps = ladder_.steps();
            if (steps % first_fit == 0 && (steps % readings_between_fits == 0 || std::has_single_bit(steps))) refit();
        }
        absorb(std::isfinite(square) ? square : std::numeric_limits<double>::max() / memory, per_unit);
    }
    times_ = {times_[1], time};
    values_ = {values_[1], value};
}

[[gnu::flatten]] void NoiseEstimate::learn(Time time, double value) {
    learn_from(time, value, [](size_t /*rung*/, double /*square*/) {});
}

void NoiseEstimate::learn(Time time, double value, const std::function<void(size_t, double)>& watch) {
    learn_from(time, value, watch);
}

[[gnu::noinline]] void NoiseEstimate::refit() {
    fit_ = fit_colour(ladder_);
    const auto now =
        static_cast<float>(std::min<double>(std::sqrt(fast_variance()), std::numeric_limits<float>::max()));
    const auto steps = static_cast<float>(ladder_.steps());
    const float share = std::min<float>(steps / 2, readings_between_fits) / std::clamp(steps, 1.0F, usual_memory);
    if (std::isnormal(now)) usual_ = usual_ > 0 ? std::exp(std::lerp(std::log(usual_), std::log(now), share)) : now;
}

void NoiseEstimate::absorb(double square, double per_unit) {
    recent_[(readings_ - 3U) % recent_size] =
        static_cast<uint32_t>((std::bit_cast<uint64_t>(square) + (1U << 31U)) >> 32U);
    if (weight_ < recent_size) return restart();

    const double scale = std::max(mean_square_, squared_resolution() * (1.0 / 6));
    // Below the resolution most residuals are exactly zero, which is no sign of change.
    const bool is_resolved = mean_square_ > 0 && mean_square_ >= scale;
    if (square <= outlier_ratio * scale) {
        outliers_running_ = 0;
        weight_ = std::min<uint16_t>(weight_ + 1, memory);
        mean_square_ += (square - mean_square_) * (1.0 / weight_);
    } else if (++outliers_running_ > longest_outlier_run) {
        return restart();
    }
    if (is_resolved) watch_for_change(square * per_unit);
}

void NoiseEstimate::watch_for_change(double ratio) {
    block_sum_ += static_cast<float>(std::min(ratio, block_clip));
    block_fourths_ += static_cast<float>(ratio <= outlier_ratio ? ratio * ratio : 0);
    if (++block_size_ < block_length) return;
    allow_for_tails(std::exchange(block_fourths_, 0) / block_length);
    const double mean = block_sum_ / block_length;
    block_sum_ = 0;
    block_size_ = 0;
    const double before = std::exchange(last_block_, mean);
    if (mean > block_louder[0] || std::min(mean, before) > block_louder[1] || mean < block_quieter[0] ||
        std::max(mean, before) < block_quieter[1])
        restart();
}

// A normal interval is too short for noise with long tails, which shows in a kurtosis above 3.
void NoiseEstimate::allow_for_tails(double kurtosis) {
    constexpr double by_chance = 18;
    constexpr double widening = 0.25;
    constexpr double most_widening = 0.35;
    kurtosis_ +=
        static_cast<float>((kurtosis - kurtosis_) * block_length / std::max<uint32_t>(weight_, 4 * block_length));
    tail_factor_ = 1 + std::clamp(widening * (kurtosis_ - 3 - (by_chance / std::sqrt(weight_))), 0.0, most_widening);
}

[[gnu::noinline]] void NoiseEstimate::restart() {
    weight_ = std::min<uint16_t>(readings_ - 2, recent_size);
    std::array<double, recent_size> copy{};
    std::ranges::transform(recent_, copy.begin(), [](uint64_t half) { return std::bit_cast<double>(half << 32U); });
    const std::span squares(copy.data(), weight_);
    std::ranges::sort(squares);
    const double bound = outlier_ratio_to_median * std::max(squares[weight_ / 2], squared_resolution() / 6);
    double sum = 0;
    double kept = 0;
    for (const double square : squares) {
        if (square > bound) break;
        sum += square;
        ++kept;
    }
    mean_square_ = sum / kept;
    last_block_ = 1;
    block_fourths_ = 0;
    block_sum_ = 0;
    block_size_ = 0;
    outliers_running_ = 0;
}

}  // namespace decant
