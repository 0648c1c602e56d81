#include "engine/data/colour.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace decant {
namespace {

using std::numbers::pi;

double top_of(size_t band) {
    return band < band_count ? std::exp2(-1 - (static_cast<double>(band) / 2)) : 0;
}

size_t band_of(double frequency) {
    const double folded = std::abs(frequency - std::round(frequency));
    return static_cast<size_t>(std::clamp(-2 * (std::log2(folded) + 1), 0.0, double{band_count - 1}));
}

// Each band's part of an integral from 0 to 1/2, given the integral up to a frequency.
Bands parts_of(const auto& integral) {
    Bands parts{};
    for (size_t band = 0; band < band_count; ++band) parts[band] = integral(top_of(band)) - integral(top_of(band + 1));
    return parts;
}

const Bands& shares() {
    static const Bands table = parts_of([](double frequency) { return 2 * frequency; });
    return table;
}

double dot(const Bands& weights, const Colour& colour) {
    double sum = 0;
    for (size_t band = 0; band < band_count; ++band) sum += weights[band] * colour.density(band);
    return std::max(sum, 0.0);
}

}  // namespace

Colour::Colour(const Bands& density) {
    constexpr double faintest_tint = 1e-3;
    double total = 0;
    for (size_t band = 0; band < band_count; ++band) total += shares()[band] * density[band];
    if (!std::isnormal(total)) return;
    for (size_t band = 0; band < band_count; ++band) excess_[band] = (density[band] / total) - 1;
    tinted_ = std::ranges::any_of(excess_, [](double excess) { return std::abs(excess) > faintest_tint; }) ? 1 : 0;
    if (is_white()) excess_ = {};
}

Colour Colour::autoregressive(double correlation) {
    const double overlap = (1 + correlation) / (1 - correlation);
    Bands density = parts_of([&](double frequency) { return std::atan(overlap * std::tan(pi * frequency)); });
    for (size_t band = 0; band < band_count; ++band) density[band] /= shares()[band];
    return Colour(density);
}

double Colour::density_at(double frequency) const {
    return is_white() ? 1 : std::max(0.0, density(band_of(frequency)));
}

double Colour::neighbour_correlation() const {
    static const Bands cosine = parts_of([](double frequency) { return std::sin(2 * pi * frequency) / pi; });
    double sum = 0;
    for (size_t band = 0; !is_white() && band < band_count; ++band) sum += cosine[band] * excess_[band];
    return std::clamp(sum, -1.0, 1.0);
}

void Colour::add(const Colour& other, double weight) {
    if (other.is_white()) return;
    tinted_ = 1;
    for (size_t band = 0; band < band_count; ++band) excess_[band] += weight * other.excess_[band];
}

Colour Colour::scaled(double factor) const {
    Colour result;
    if (std::isfinite(factor)) result.add(*this, factor);
    return result;
}

Colour mix(const Colour& one, double one_variance, const Colour& other, double other_variance) {
    const double share = other_variance / (one_variance + other_variance);
    if (!(share > 0) || one == other) return one;
    Colour mixed = one.scaled(1 - share);
    mixed.add(other, share);
    return mixed;
}

Response::Response(const std::function<double(double)>& power, double step, double reach) {
    constexpr int samples = 48;
    constexpr double aliases_for_each_doubling = 8;
    for (size_t band = 0; band < band_count; ++band) {
        Bands& from = transfer_[band];
        for (int sample = 0; sample < samples; ++sample) {
            // Unevenly, or the samples could all fall on the zeros of a window.
            const double place = (sample + std::fmod(sample * sample * std::numbers::phi, 1)) / samples;
            const double frequency = std::lerp(top_of(band + 1), top_of(band), place);
            // The frequencies that fold onto this one. Far ones differ little, so one stands for several.
            for (size_t fold = 0, stride = 1; static_cast<double>(fold) - frequency <= reach * step; fold += stride) {
                stride = 1 + static_cast<size_t>(static_cast<double>(fold) / (2 * aliases_for_each_doubling));
                const size_t middle_fold = fold + (stride / 2);
                const auto middle = static_cast<double>(middle_fold);
                for (const double alias : {(middle + frequency) / step, (middle - frequency) / step})
                    if (alias > 0 && alias <= reach) from[band_of(alias)] += power(alias) * static_cast<double>(stride);
            }
        }
        for (size_t input = 0; input < band_count; ++input) gain_[input] += shares()[band] * from[input];
    }
    const double total = dot(gain_, white);
    for (double& part : gain_) part = total > 0 ? part / total : 0;
    Bands density{};
    for (size_t band = 0; band < band_count; ++band) density[band] = dot(transfer_[band], white);
    of_white_ = Colour(density);
}

double Response::gain(const Colour& input) const {
    return input.is_white() ? 1 : dot(gain_, input);
}

Colour Response::colour(const Colour& input) const {
    if (input.is_white()) return of_white_;
    Bands density{};
    for (size_t band = 0; band < band_count; ++band) density[band] = dot(transfer_[band], input);
    return Colour(density);
}

}  // namespace decant
