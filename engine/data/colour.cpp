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

// Four running sums, which need not wait for each other.
double dot(const Bands& one, const Bands& other) {
    std::array<double, 4> sums{};
    for (size_t band = 0; band < band_count; band += sums.size())
        for (size_t i = 0; i < sums.size(); ++i) sums[i] += one[band + i] * other[band + i];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

Bands densities(const Colour& colour) {
    Bands density{};
    for (size_t band = 0; band < band_count; ++band) density[band] = colour.density(band);
    return density;
}

}  // namespace

Colour::Colour(const Bands& density) {
    constexpr double faintest_tint = 1e-3;
    const double total = dot(shares(), density);
    if (!std::isnormal(total)) return;
    Bands excess{};
    for (size_t band = 0; band < band_count; ++band) excess[band] = (density[band] / total) - 1;
    if (std::ranges::any_of(excess, [](double part) { return std::abs(part) > faintest_tint; }))
        *this = with_excess(excess);
}

Colour Colour::with_excess(const Bands& excess) {
    Colour colour;
    colour.excess_ = new Shared(excess);  // NOLINT(cppcoreguidelines-owning-memory): the pointer owns it.
    return colour;
}

const Colour& Colour::unstated() {
    static const Colour flat = with_excess({});
    return flat;
}

Colour Colour::cumulative(const std::function<double(double)>& below) {
    Bands density = parts_of(below);
    for (size_t band = 0; band < band_count; ++band) density[band] /= shares()[band];
    return Colour(density);
}

Colour Colour::autoregressive(double correlation) {
    const double overlap = (1 + correlation) / (1 - correlation);
    return cumulative([&](double frequency) { return std::atan(overlap * std::tan(pi * frequency)); });
}

double Colour::density_at(double frequency) const {
    return is_white() ? 1 : std::max(0.0, density(band_of(frequency)));
}

double Colour::neighbour_correlation() const {
    static const Bands cosine = parts_of([](double frequency) { return std::sin(2 * pi * frequency) / pi; });
    return is_white() ? 0 : std::clamp(dot(cosine, *excess_), -1.0, 1.0);
}

double Colour::weighted(const Bands& weights) const {
    return std::max(0.0, dot(weights, densities(*this)));
}

void Colour::persist(Archive& archive) {
    size_t tinted = is_white() ? 0 : 1;
    archive(1, tinted);
    if (tinted == 0) return excess_.reset();
    Bands excess = is_white() ? Bands{} : Bands(*excess_);
    archive(2, excess);
    if (archive.reading()) *this = with_excess(excess);
}

void ColourSum::add_other(const Colour& colour, double weight) {
    if (colour_.is_white()) {
        colour_ = colour;
        weight_ = weight;
        return;
    }
    Bands sum{};
    for (size_t band = 0; band < band_count; ++band)
        sum[band] = (weight_ * (*colour_.excess_)[band]) + (weight * (*colour.excess_)[band]);
    colour_ = Colour::with_excess(sum);
    weight_ = 1;
}

Colour ColourSum::mean(double total) const {
    constexpr double rounding = 1e-9;
    const double share = weight_ / total;
    if (colour_.is_white() || !std::isfinite(share)) return white;
    if (std::abs(share - 1) < rounding) return colour_;
    Bands excess = *colour_.excess_;
    for (double& part : excess) part *= share;
    return Colour::with_excess(excess);
}

Colour mix(const Colour& one, double one_variance, const Colour& other, double other_variance) {
    const double share = other_variance / (one_variance + other_variance);
    if (!(share > 0) || one == other) return one;
    ColourSum sum;
    sum.add(one, 1 - share);
    sum.add(other, share);
    return sum.mean(1);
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
    const double total = white.weighted(gain_);
    for (double& part : gain_) part = total > 0 ? part / total : 0;
    Bands density{};
    for (size_t band = 0; band < band_count; ++band) density[band] = white.weighted(transfer_[band]);
    of_white_ = Colour(density);
}

double Response::gain(const Colour& input) const {
    return input.is_white() ? 1 : input.weighted(gain_);
}

Colour Response::colour(const Colour& input) const {
    if (input.is_white()) return of_white_;
    const Bands before = densities(input);
    Bands density{};
    for (size_t band = 0; band < band_count; ++band) density[band] = std::max(0.0, dot(transfer_[band], before));
    return Colour(density);
}

}  // namespace decant
