// How a random error is related to those of the rows around it, told as its spectrum in half-octave bands.
//
// A sliding mean leaves slow errors, which average out badly and nearly cancel in a slope; a high-pass filter leaves
// the opposite. With the spectrum, each linear stage can work out how much of the error it really lets through.
#pragma once

#include <algorithm>
#include <array>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <cstddef>
#include <functional>

#include "engine/state/archive.h"

namespace decant {

// Frequencies are in cycles for each row that has a value. Band 0 ends at 1/2, and the last one starts at 0.
constexpr size_t band_count = 28;
using Bands = std::array<double, band_count>;

// The spectral density, over that of white noise of the same variance. Copies share their bands, since on real sensors
// every row has a colour.
class Colour {
public:
    Colour() = default;
    // Scales the density so that it fits the variance.
    explicit Colour(const Bands& density);

    // Each error is `correlation` times the last, plus something new.
    static Colour autoregressive(double correlation);
    // Stands for a colour that a sender had no way to state. It acts as white, but is not `is_white`.
    static const Colour& unstated();
    // `below` gives the variance up to a frequency.
    static Colour cumulative(const std::function<double(double)>& below);

    [[nodiscard]] bool is_white() const { return !excess_; }
    [[nodiscard]] double density(size_t band) const { return is_white() ? 1 : 1 + (*excess_)[band]; }
    [[nodiscard]] double density_at(double frequency) const;
    // How many rows are worth one independent row, over a long stretch.
    [[nodiscard]] double overlap() const { return density(band_count - 1); }
    [[nodiscard]] double neighbour_correlation() const;
    [[nodiscard]] double weighted(const Bands& weights) const;

    bool operator==(const Colour& other) const {
        return excess_ == other.excess_ || (excess_ && other.excess_ && std::ranges::equal(*excess_, *other.excess_));
    }

    void persist(Archive& archive);

private:
    friend class ColourSum;

    struct Shared : Bands, boost::intrusive_ref_counter<Shared> {
        explicit Shared(const Bands& bands) : Bands(bands) {}
    };
    static Colour with_excess(const Bands& excess);

    boost::intrusive_ptr<const Shared> excess_;  // The density less 1. Null if white.
};

inline const Colour white{};

// Mixes the colours of independent errors, each weighted by its variance. White ones may be left out.
class ColourSum {
public:
    void add(const Colour& colour, double weight) {
        if (colour.is_white()) return;
        if (colour == colour_)
            weight_ += weight;
        else
            add_other(colour, weight);
    }
    void add(const ColourSum& other) { add(other.colour_, other.weight_); }
    // `total` is the weight of all, the white ones too.
    [[nodiscard]] Colour mean(double total) const;

    void persist(Archive& archive) {
        archive(colour_);
        archive(3, weight_);
    }

private:
    void add_other(const Colour& colour, double weight);

    // The sum is their product, so a run of one colour takes no arithmetic on bands.
    Colour colour_;
    double weight_ = 1;
};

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
