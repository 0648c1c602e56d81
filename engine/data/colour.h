// How a random error is related to those of the rows around it, told as its spectrum in half-octave bands.
//
// A sliding mean leaves slow errors, which average out badly and nearly cancel in a slope; a high-pass filter leaves
// the opposite. With the spectrum, each linear stage can work out how much of the error it really lets through.
#pragma once

#include <array>
#include <cstddef>
#include <functional>

#include "engine/state/archive.h"

namespace decant {

// Frequencies are in cycles for each row that has a value. Band 0 ends at 1/2, and the last one starts at 0.
constexpr size_t band_count = 28;
using Bands = std::array<double, band_count>;

// The spectral density, over that of white noise of the same variance.
class Colour {
public:
    Colour() = default;
    // Scales the density so that it fits the variance.
    explicit Colour(const Bands& density);

    // Each error is `correlation` times the last, plus something new.
    static Colour autoregressive(double correlation);

    [[nodiscard]] bool is_white() const { return tinted_ == 0; }
    [[nodiscard]] double density(size_t band) const { return 1 + excess_[band]; }
    [[nodiscard]] double density_at(double frequency) const;
    // How many rows are worth one independent row, over a long stretch.
    [[nodiscard]] double overlap() const { return density(band_count - 1); }
    [[nodiscard]] double neighbour_correlation() const;

    // For mixing: add colours, weighted by their variances, and scale by one over the total. White ones may be left
    // out.
    void add(const Colour& other, double weight);
    [[nodiscard]] Colour scaled(double factor) const;

    bool operator==(const Colour& other) const { return is_white() ? other.is_white() : excess_ == other.excess_; }

    void persist(Archive& archive) {
        archive(1, tinted_);
        if (is_white())
            excess_ = {};
        else
            archive(2, excess_);
    }

private:
    Bands excess_{};
    size_t tinted_ = 0;  // Spares a look at the bands in the usual case.
};

inline constexpr Colour white{};

// The colour of the sum of two independent errors.
Colour mix(const Colour& one, double one_variance, const Colour& other, double other_variance);

// What a linear stage does to each band.
class Response {
public:
    // `power` is the squared gain at a frequency of the input, and `step` the input rows for each output row. A stage
    // that interpolates also passes the input's images, up to the frequency `reach`.
    Response(const std::function<double(double)>& power, double step, double reach = 0.5);

    // The variance that comes out, over what white noise would give.
    [[nodiscard]] double gain(const Colour& input) const;
    [[nodiscard]] Colour colour(const Colour& input) const;

private:
    std::array<Bands, band_count> transfer_{};  // By the band that comes out, then the band that goes in.
    Bands gain_{};
    Colour of_white_;
};

}  // namespace decant
