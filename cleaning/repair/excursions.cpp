#include "cleaning/repair/excursions.h"

#include "cleaning/repair/constants.h"
#include "engine/health/habits.h"

namespace decant {

Cause Excursions::judge(const Tracker& tracker, std::span<const Reading> run, std::optional<Reading> next) {
    const double before = tracker.last().value;
    const double after = next ? next->value : before;
    // What lies between the two ends is the signal on its way.
    const auto height_of = [&](const Reading& reading) {
        return reading.value - std::clamp(reading.value, std::min(before, after), std::max(before, after));
    };
    const auto [least, most] =
        std::ranges::minmax(run, {}, [&](const Reading& its) { return std::abs(height_of(its)); });
    const double height = height_of(most);
    if (std::abs(height) <= mending.blip * tracker.resolution()) return Cause::none;

    const double sigma = std::sqrt(tracker.expect(run.front().time).variance);
    const bool is_large = std::abs(height) > sigma * mending.times_bold * bold_;
    const bool returns =
        next && std::abs(after - before) <= std::max(mending.return_share * std::abs(height), 3 * sigma);
    const bool is_square = std::abs(height - height_of(least)) <= mending.square_share * std::abs(height);
    // A top that repeats exactly may be an error code.
    if (returns && !is_marker(most.value) && is_cycle(height, is_square && least.value != most.value))
        return Cause::none;
    if (starts_again(std::max(std::abs(before), std::abs(after)), most.value)) return Cause::doubtful;
    const bool is_lone = run.size() == 1;
    const auto is_off = [&](const Reading& its) {
        return std::abs(height_of(its)) > mending.blip * std::max(sigma, tracker.resolution());
    };
    const bool is_explained = spikes_explain(static_cast<size_t>(std::ranges::count_if(run, is_off)));
    count(is_large && returns && is_lone, is_large && !is_lone);
    // A run with no end in sight is more likely the start of something real.
    if (is_explained && (next || is_lone)) return Cause::spike;
    if (is_large && is_marker(most.value) && next) return Cause::spike;
    if (!is_large || !returns) return Cause::doubtful;
    if (is_lone) return Cause::spike;

    if (!is_square) return Cause::doubtful;
    return std::exchange(height > 0 ? has_pulsed_up_ : has_pulsed_down_, true) ? Cause::doubtful : Cause::spike;
}

bool Excursions::is_cycle(double height, bool is_noisy_square) {
    const bool is_alike = std::abs(height - cycle_height_) < mending.square_share * std::abs(cycle_height_);
    // Among many outliers, some are alike by chance.
    if (is_alike && cycles_ >= mending.pulses_to_be_cycle && spike_share_ <= burst_share_) return true;
    if (!is_alike && std::abs(height) > mending.square_share * std::abs(cycle_height_)) cycles_ = 0;
    if (is_noisy_square) {
        cycles_ = std::min(is_alike ? cycles_ + 1 : 1, mending.pulses_to_be_cycle);
        cycle_height_ = height;
    }
    return false;
}

bool Excursions::starts_again(double idle, double top) {
    // A signal that only passes through zero is not idle.
    if (std::max(idle, mean_size_) >= mending.idle_share * top || is_marker(top)) return false;
    const double last = std::exchange(last_start_, top);
    return top < mending.start_ratio * last && last < mending.start_ratio * top;
}

bool Excursions::spikes_explain(size_t burst) const {
    const double prior = burst > 2 ? 1 : mending.prior_spikes;
    const double spikes = spike_share_ + (readings_ < mending.memory ? prior / (readings_ + 1) : 0);
    return mending.burst_excess * spikes * spikes > std::max(burst_share_, mending.least_bursts);
}

void Excursions::count(bool is_spike, bool is_burst) {
    readings_ = std::min(readings_ + 1, mending.memory);
    spike_share_ += ((is_spike ? 1 : 0) - spike_share_) / readings_;
    burst_share_ += ((is_burst ? 1 : 0) - burst_share_) / readings_;
}

void Excursions::pass(double value, double sigmas) {
    count(false, false);
    mean_size_ += (std::abs(value) - mean_size_) / readings_;
    // Arithmetic on denormal numbers is slow.
    constexpr double faded_away = 1e-12;
    for (double* share : {&spike_share_, &burst_share_, &mean_size_})
        if (*share < faded_away) *share = 0;
    bold_ =
        std::clamp(bold_ * (sigmas > bold_ ? mending.bold_rise : 1 - ((mending.bold_rise - 1) * mending.bold_share)),
                   mending.least_bold, mending.most_bold);
}

}  // namespace decant
