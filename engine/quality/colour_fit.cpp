// Each model is white noise, one coloured noise and a signal that grows as a power of the scale. The models are fitted
// by least squares, and averaged by their likelihood, less a cost for each part that they need.
#include "engine/quality/colour_fit.h"

#include <numbers>
#include <span>
#include <vector>

#include "engine/base/collect.h"
#include "engine/data/value.h"

namespace decant {
namespace {

using Curve = std::array<double, Ladder::rungs>;

// docs/internals/calibration.md says on which data these were chosen.
// In readings. Noise that stays alike for longer cannot be told from a signal that wanders.
constexpr std::array correlation_lengths{0.7, 1.4, 2.7, 5.0, 9.5, 17.0, 30.0};
// Flicker noise has the same variance in every octave, down to about this many cycles for each reading.
constexpr double slowest_flicker = 1.2e-5;
// A smooth signal grows with the fifth power, and less so if it has bends of many sizes. The second is left to noise.
constexpr std::array signal_powers{3.0, 4.0, 5.0};
// Ratios from one rung to the next. Noise never falls, and seldom rises steeply.
constexpr double steep_rise = 5;
constexpr double largest_rise = 10;
constexpr double largest_fall = 3;
// The share by which a real rung may differ from any model. A steep one is where a wave starts to level off.
constexpr double misfit = 0.04;
constexpr double steep_misfit = 0.2;
constexpr double fewest_squares = 4;
// Minus logarithms of probability. On a few rungs flicker looks like a short correlation. It is the cheaper of the two,
// since to mistake it for the other gives too narrow a bar. A faint colour beside white noise is mostly small steps.
constexpr double flicker_cost = 5;
constexpr double short_correlation_cost = 12;
constexpr double long_correlation_cost = 8;
constexpr double signal_cost = 2;
constexpr double cost_of_white_beside = 8;
// A factor on the variance, for the error of the fit itself.
constexpr double margin = 1.15;

const Response& rung_response(size_t rung) {
    static const std::vector<Response> responses = [] {
        std::vector<Response> all;
        for (double rows = 1; all.size() < Ladder::rungs; rows *= 2) {
            const auto power = [&](double frequency) {
                const double angle = std::numbers::pi * frequency;
                return std::pow(std::sin(rows * angle), 6) / squared(std::sin(angle));
            };
            all.emplace_back(power, 1);
        }
        return all;
    }();
    return responses[rung];
}

struct Tint {
    Colour colour;
    double cost;
    Curve curve{};

    Tint(Colour its_colour, double its_cost) : colour(std::move(its_colour)), cost(its_cost) {
        for (size_t rung = 0; rung < Ladder::rungs; ++rung) curve.at(rung) = rung_gain(rung, colour);
    }
};

// Flicker as a sum of slow processes gives it, with less from one reading to the next than a pure 1/f has.
Colour summed_flicker() {
    ColourSum sum;
    const int terms = std::ilogb(1 / (2 * std::numbers::pi * slowest_flicker)) + 1;
    for (int term = 0; term < terms; ++term) sum.add(Colour::autoregressive(std::exp(-std::exp2(-term))), 1);
    return sum.mean(terms);
}

const std::vector<Tint>& tints() {
    static const std::vector<Tint> all = [] {
        const Colour flicker = Colour::cumulative([](double below) { return std::log1p(below / slowest_flicker); });
        std::vector<Tint> made{{flicker, flicker_cost}, {summed_flicker(), flicker_cost}};
        for (const double length : correlation_lengths)
            made.emplace_back(Colour::autoregressive(std::exp(-1 / length)),
                              length < 10 ? short_correlation_cost : long_correlation_cost);
        return made;
    }();
    return all;
}

Curve power_curve(double power) {
    Curve curve{};
    for (size_t rung = 0; rung < curve.size(); ++rung) curve.at(rung) = std::exp2(power * static_cast<double>(rung));
    return curve;
}

// The rungs that say something of the noise: up to the first that is nearly all signal.
class Measured {
public:
    explicit Measured(const Ladder& ladder) {
        double highest = 0;
        for (; size_ < Ladder::rungs && ladder.weight(size_) >= fewest_squares; ++size_) {
            const double square = ladder.mean_square(size_) / ladder.mean_square(0);
            const bool is_steep = size_ > 0 && square > steep_rise * highest;
            const double doubt = (2.1 / ladder.weight(size_)) + squared(is_steep ? steep_misfit : misfit);
            if (!std::isnormal(square) || square * largest_fall * squared(1 + std::sqrt(doubt)) < highest) break;
            if (size_ > 2 && squares_.at(size_ - 1) > largest_rise * squares_.at(size_ - 2)) break;
            highest = std::max(highest, square);
            squares_.at(size_) = square;
            precisions_.at(size_) = 1 / doubt;
            // A square that is small by chance must not count as precise.
            weights_.at(size_) = 1 / (doubt * squared(highest));
        }
    }

    [[nodiscard]] size_t size() const { return size_; }
    [[nodiscard]] const Curve& squares() const { return squares_; }

    [[nodiscard]] double product(const Curve& one, const Curve& other) const {
        double sum = 0;
        for (size_t rung = 0; rung < size_; ++rung) sum += weights_[rung] * one[rung] * other[rung];
        return sum;
    }

    // Minus the logarithm of the likelihood: a mean square has a gamma distribution.
    [[nodiscard]] double cost(const Curve& expected) const {
        double sum = 0;
        for (size_t rung = 0; rung < size_; ++rung) {
            const double ratio = squares_[rung] / expected[rung];
            sum += precisions_[rung] * (ratio - 1 - std::log(ratio));
        }
        return sum;
    }

private:
    Curve squares_{};
    Curve precisions_{};
    Curve weights_{};
    size_t size_ = 0;
};

struct Split {
    const Tint* tint;
    std::array<double, 3> sizes{};  // Of white noise, the tint and the signal.
    double cost = 0;
    size_t quiet_rungs = 0;
};

using Parts = std::array<const Curve*, 3>;

// The normal equations, solved by elimination. An absent part has the equation x = 0.
std::array<double, 3> least_squares(const Measured& measured, const Parts& parts) {
    std::array<std::array<double, 4>, 3> rows{};
    for (size_t i = 0; i < 3; ++i) {
        rows[i][i] = 1;
        if (parts[i] == nullptr) continue;
        for (size_t j = i; j < 3; ++j)
            if (parts[j] != nullptr) rows[i][j] = rows[j][i] = measured.product(*parts[i], *parts[j]);
        rows[i][3] = measured.product(*parts[i], measured.squares());
    }
    for (size_t i = 0; i < 3; ++i) {
        for (size_t other = 0; other < 3; ++other) {
            const double factor = other == i ? 0 : rows[other][i] / rows[i][i];
            for (size_t j = 0; j < 4; ++j) rows[other][j] -= factor * rows[i][j];
        }
    }
    return {rows[0][3] / rows[0][0], rows[1][3] / rows[1][1], rows[2][3] / rows[2][2]};
}

// Adds the model with these parts, of which any may be null, unless one of them would have to be negative.
void try_model(const Measured& measured, const Curve* flat, const Tint* tint, const Curve* signal, double cost,
               std::vector<Split>& models) {
    const Parts parts{flat, tint != nullptr ? &tint->curve : nullptr, signal};
    Split model{tint, least_squares(measured, parts)};
    Curve expected{};
    for (size_t i = 0; i < 3; ++i) {
        if (parts[i] == nullptr) continue;
        if (!(model.sizes[i] > 0) || !std::isfinite(model.sizes[i])) return;
        for (size_t rung = 0; rung < measured.size(); ++rung) expected[rung] += model.sizes[i] * (*parts[i])[rung];
    }
    // A fifth more variance costs the test of single readings a point, and without that test there would be none.
    const auto is_quiet = [&](size_t rung) {
        return signal == nullptr || model.sizes[2] * (*signal)[rung] < (rung == 0 ? 0.17 : 0.03) * expected[rung];
    };
    while (model.quiet_rungs < measured.size() && is_quiet(model.quiet_rungs)) ++model.quiet_rungs;
    model.cost = cost + measured.cost(expected);
    models.push_back(model);
}

// `resolved` is the share of the fast variance that the readings really show: less than all, if they are coarse.
ColourFit average(std::span<const Split> models, double resolved) {
    const Split& best = *std::ranges::min_element(models, {}, &Split::cost);
    ColourFit fit;
    fit.quiet_rungs = static_cast<uint8_t>(best.quiet_rungs);
    double total = 0;
    double plain = 0;
    std::vector<double> tinted(tints().size());
    for (const Split& model : models) {
        const double likelihood = std::exp(best.cost - model.cost);
        total += likelihood;
        if (model.tint == nullptr)
            plain += likelihood;
        else
            tinted[static_cast<size_t>(model.tint - tints().data())] += likelihood * model.sizes[1];
    }
    if (2 * plain > total) return fit;
    // What shows from one reading to the next all counts as noise, so white noise makes up what the tints leave of it.
    ColourSum sum;
    double shown = 0;
    double variance = 0;
    for (size_t i = 0; i < tinted.size(); ++i) {
        const double size = resolved * tinted[i] / total;
        sum.add(tints()[i].colour, size);
        shown += size * tints()[i].curve[0];
        variance += size;
    }
    variance += std::max(0.0, 1 - shown);
    fit.colour = sum.mean(variance);
    fit.ratio = static_cast<float>(variance * margin);
    return fit;
}

}  // namespace

double rung_gain(size_t rung, const Colour& colour) {
    return rung_response(rung).gain(colour);
}

ColourFit fit_colour(const Ladder& ladder) {
    static const Curve flat = power_curve(0);
    static const std::vector<Curve> signals = collect(signal_powers, power_curve);
    const Measured measured(ladder);
    if (measured.size() < 2) return {};
    // Most fits end early: even the right model costs this much by chance, so no colour could gain its cost.
    const double good_enough = flicker_cost + (static_cast<double>(measured.size()) / 3);
    // Clipping alone lowers a rung by up to a seventh.
    const double resolved = std::min(1.0, ladder.mean_square(0) / 0.85);
    std::vector<Split> models;
    try_model(measured, &flat, nullptr, nullptr, 0, models);
    if (!models.empty() && models.front().cost < good_enough - signal_cost)
        return {white, 1, static_cast<uint8_t>(measured.size())};
    for (const Curve& signal : signals) try_model(measured, &flat, nullptr, &signal, signal_cost, models);
    if (std::ranges::any_of(models, [&](const Split& model) { return model.cost < good_enough; }))
        return average(models, resolved);
    for (const Tint& tint : tints()) {
        for (const Curve* base : {&flat, static_cast<const Curve*>(nullptr)}) {
            const double cost = tint.cost + (base != nullptr ? cost_of_white_beside : 0);
            try_model(measured, base, &tint, nullptr, cost, models);
            for (const Curve& signal : signals) try_model(measured, base, &tint, &signal, cost + signal_cost, models);
        }
    }
    return models.empty() ? ColourFit() : average(models, resolved);
}

}  // namespace decant
