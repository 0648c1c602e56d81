#include "cleaning/repair/excursions.h"

namespace decant {
namespace {

// "Fitted" constants were chosen on the sets that docs/internals/cleaning.md names.
constexpr struct {
    double blip = 2.5;           // Steps of the resolution. By design, a blip within about two is noise.
    double bold_share = 0.005;   // The share of good readings that are bolder than `bold_`. Fitted.
    double bold_rise = 1.15;     // A ratio: `bold_` doubles after five bolder readings.
    double times_bold = 2.5;     // A ratio. A fault is so much bolder. Fitted.
    double surely_sigmas = 40;   // Standard deviations that are enough in any signal. Fitted.
    double return_share = 0.15;  // Of a fault's height: the signal goes on within this of where it was. Fitted.
    double square_share = 0.25;  // Of a pulse's height: its top is flat within this. Fitted.
    double likeness = 2;         // A ratio of heights, within which a pulse is the last one again.
    double memory = 1'000;       // Readings.
    double prior_spikes = 3;     // Spikes. A new sensor has yet to show that it has none, so two running may be chance.
    double least_bursts = 1e-3;  // The share of readings that begin a real pulse, in any signal. Fitted.
    double burst_excess = 6;     // A ratio: bursts that are so much more common than chance makes them are real.
} shapes;

}  // namespace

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
    if (std::abs(height) <= shapes.blip * tracker.resolution()) return Cause::none;

    const double sigma = std::sqrt(tracker.expect(run.front().time).variance);
    const bool is_large = std::abs(height) > sigma * std::min(shapes.times_bold * bold_, shapes.surely_sigmas);
    const bool returns =
        next && std::abs(after - before) <= std::max(shapes.return_share * std::abs(height), 3 * sigma);
    const bool is_lone = run.size() == 1;
    const auto is_off = [&](const Reading& its) {
        return std::abs(height_of(its)) > shapes.blip * std::max(sigma, tracker.resolution());
    };
    const bool is_explained = spikes_explain(static_cast<size_t>(std::ranges::count_if(run, is_off)));
    count(is_large && returns && is_lone, is_large && !is_lone);
    // A run with no end in sight is more likely the start of something real.
    if (is_explained && (next || is_lone)) return Cause::spike;
    if (!is_large || !returns) return Cause::doubtful;
    if (is_lone) return Cause::spike;

    if (std::abs(height - height_of(least)) > shapes.square_share * std::abs(height)) return Cause::doubtful;
    const double ratio = height / std::exchange(pulse_, height);
    return ratio < shapes.likeness && ratio > 1 / shapes.likeness ? Cause::doubtful : Cause::spike;
}

bool Excursions::spikes_explain(size_t burst) const {
    const double prior = burst > 2 ? 1 : shapes.prior_spikes;
    const double spikes = spike_share_ + (readings_ < shapes.memory ? prior / (readings_ + 1) : 0);
    return shapes.burst_excess * spikes * spikes > std::max(burst_share_, shapes.least_bursts);
}

void Excursions::count(bool is_spike, bool is_burst) {
    readings_ = std::min(readings_ + 1, shapes.memory);
    spike_share_ += ((is_spike ? 1 : 0) - spike_share_) / readings_;
    burst_share_ += ((is_burst ? 1 : 0) - burst_share_) / readings_;
}

void Excursions::pass(double sigmas) {
    count(false, false);
    // Arithmetic on denormal numbers is slow.
    constexpr double faded_away = 1e-12;
    for (double* share : {&spike_share_, &burst_share_})
        if (*share < faded_away) *share = 0;
    constexpr double least_bold = 2.5;
    bold_ = std::clamp(bold_ * (sigmas > bold_ ? shapes.bold_rise : 1 - ((shapes.bold_rise - 1) * shapes.bold_share)),
                       least_bold, shapes.surely_sigmas);
}

}  // namespace decant
