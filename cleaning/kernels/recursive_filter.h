// A recursive filter as a chain of second-order sections, and the exact variance of what it gives.
#pragma once

#include <algorithm>
#include <array>
#include <complex>
#include <numbers>
#include <span>
#include <vector>

#include "engine/base/check.h"
#include "engine/state/archive.h"

namespace decant {

// (b0 + b1/z + b2/z²) / (1 + a1/z + a2/z²)
struct Section {
    double b0 = 0;
    double b1 = 0;
    double b2 = 0;
    double a1 = 0;
    double a2 = 0;
};

// A state is two numbers for each section, and then the last output.
class RecursiveFilter {
public:
    static constexpr size_t largest_state = 9;

    explicit RecursiveFilter(std::vector<Section> sections)
        : sections_(std::move(sections)), passes_level_(power(0) > 0.5) {
        constexpr double faded = 1e-12;
        check(state_size() <= largest_state, "a filter has four sections at most");
        std::vector<double> state(state_size());
        double weighted_ages = 0;
        const auto is_alive = [](double part) { return std::abs(part) > faded; };
        for (size_t age = 0; age < state_size() * 8 || std::ranges::any_of(state, is_alive); ++age) {
            step(state, age == 0 ? 1 : 0);
            reach_ += std::abs(state.back());
            weighted_ages += static_cast<double>(age) * (passes_level() ? state.back() : std::abs(state.back()));
        }
        memory_ = std::max(0.0, passes_level() ? weighted_ages : weighted_ages / reach_);
    }

    [[nodiscard]] size_t state_size() const { return (2 * sections_.size()) + 1; }

    // The state as if the input had always been `input`.
    [[nodiscard]] std::vector<double> settled_state(double input) const {
        std::vector<double> state;
        for (const Section& section : sections_) {
            const double output = input * (section.b0 + section.b1 + section.b2) / (1 + section.a1 + section.a2);
            const double later = (section.b2 * input) - (section.a2 * output);
            state.insert(state.end(), {(section.b1 * input) - (section.a1 * output) + later, later});
            input = output;
        }
        state.push_back(input);
        return state;
    }

    // One step of the filter, in the transposed direct form II.
    void step(std::span<double> state, double input) const {
        for (const Section& section : sections_) {
            const double output = (section.b0 * input) + state[0];
            state[0] = (section.b1 * input) - (section.a1 * output) + state[1];
            state[1] = (section.b2 * input) - (section.a2 * output);
            state = state.subspan(2);
            input = output;
        }
        state[0] = input;
    }

    // The squared gain, at so many cycles for each row.
    [[nodiscard]] double power(double frequency) const {
        const std::complex<double> delay = frequency == 0 ? 1 : std::polar(1.0, -2 * std::numbers::pi * frequency);
        double power = 1;
        for (const Section& section : sections_)
            power *= std::norm(section.b0 + (delay * (section.b1 + (delay * section.b2)))) /
                     std::norm(1.0 + (delay * (section.a1 + (delay * section.a2))));
        return power;
    }

    // Of the response to one impulse: the sum of its sizes, and its mean age in rows.
    [[nodiscard]] double reach() const { return reach_; }
    [[nodiscard]] double memory() const { return memory_; }
    [[nodiscard]] bool passes_level() const { return passes_level_; }

private:
    std::vector<Section> sections_;
    bool passes_level_;
    double reach_ = 0;
    double memory_ = 0;
};

// The covariance of a filter's state, for inputs whose errors are independent.
class StateCovariance {
public:
    StateCovariance() = default;

    // The filter has settled on one input.
    StateCovariance(const RecursiveFilter& filter, double variance)
        : older_(filter.state_size() * filter.state_size()), newest_(filter.settled_state(1)), variance_(variance) {}

    // The filter has gone `steps` along the straight line to the next input. The signal may have strayed from that
    // line, with `stray` as the variance halfway.
    void advance(const RecursiveFilter& filter, int steps, double variance, double stray) {
        const size_t size = newest_.size();
        std::array<std::array<double, RecursiveFilter::largest_state>, 2> scratch{};
        const std::span next = std::span(scratch[0]).first(size);
        const std::span bulge = std::span(scratch[1]).first(size);
        for (int step = 1; step <= steps; ++step) {
            const double share = static_cast<double>(step) / steps;
            filter.step(newest_, 1 - share);
            filter.step(next, share);
            filter.step(bulge, 4 * share * (1 - share));
            // A P A', by stepping the rows, turning the matrix, and stepping them again.
            for (int pass = 0; pass < 2; ++pass) {
                for (size_t row = 0; row < size; ++row) filter.step(std::span(older_).subspan(row * size, size), 0);
                for (size_t row = 0; row < size; ++row)
                    for (size_t column = 0; column < row; ++column)
                        std::swap(older_[(row * size) + column], older_[(column * size) + row]);
            }
        }
        add_to_older(newest_, variance_);
        if (steps > 1) add_to_older(bulge, stray);
        std::ranges::copy(next, newest_.begin());
        variance_ = variance;
    }

    // The errors so far are now thought to have had this variance.
    void revise(double variance) {
        if (variance_ > 0)
            for (double& part : older_) part *= variance / variance_;
        variance_ = variance;
    }

    [[nodiscard]] double of_output() const {
        return std::max(0.0, older_.back() + (newest_.back() * newest_.back() * variance_));
    }
    void persist(Archive& archive) { archive(1, older_, 2, newest_, 3, variance_); }

private:
    void add_to_older(std::span<const double> effect, double variance) {
        for (size_t row = 0; row < effect.size(); ++row)
            for (size_t column = 0; column < effect.size(); ++column)
                older_[(row * effect.size()) + column] += effect[row] * effect[column] * variance;
    }

    std::vector<double> older_;   // A square matrix, for all inputs but the newest.
    std::vector<double> newest_;  // The effect of that one's error, which goes on acting while a gap is filled.
    double variance_ = 0;
};

}  // namespace decant
