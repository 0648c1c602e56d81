// A recursive filter as a chain of second-order sections, and the exact variance of what it gives.
#pragma once

#include <span>
#include <vector>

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
    explicit RecursiveFilter(std::vector<Section> sections);

    [[nodiscard]] size_t state_size() const { return (2 * sections_.size()) + 1; }
    // The state as if the input had always been `input`.
    [[nodiscard]] std::vector<double> settled_state(double input) const;
    void step(std::span<double> state, double input) const;

    // The squared gain, at so many cycles for each row.
    [[nodiscard]] double power(double frequency) const;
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
    StateCovariance(const RecursiveFilter& filter, double variance);

    // The filter has gone `steps` along the straight line to the next input. The signal may have strayed from that
    // line, with `stray` as the variance halfway.
    void advance(const RecursiveFilter& filter, int steps, double variance, double stray);
    // The errors so far are now thought to have had this variance.
    void revise(double variance);

    [[nodiscard]] double of_output() const;
    void persist(Archive& archive) { archive(1, older_, 2, newest_, 3, variance_); }

private:
    void add_to_older(std::span<const double> effect, double variance);

    std::vector<double> older_;   // A square matrix, for all inputs but the newest.
    std::vector<double> newest_;  // The effect of that one's error, which goes on acting while a gap is filled.
    double variance_ = 0;
};

}  // namespace decant
