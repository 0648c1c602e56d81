// A number for each row of a batch, held as one constant for as long as they are all the same.
#pragma once

#include <span>
#include <vector>

#include "engine/state/archive.h"

namespace decant {

class Series {
public:
    explicit Series(double constant = 0) : constant_(constant) {}

    double operator[](size_t row) const { return values_.empty() ? constant_ : values_[row]; }
    [[nodiscard]] bool uniform() const { return values_.empty(); }

    void fill(double constant) {
        constant_ = constant;
        values_.clear();
    }
    // Gives every row a number of its own, to be written.
    std::span<double> spread(size_t rows) {
        if (values_.empty()) values_.assign(rows, constant_);
        return values_;
    }
    // The series does not know its length while it is uniform, so the caller says which row this is.
    void push(size_t row, double value) {
        if (row == 0) return fill(value);
        if (uniform() && value == constant_) return;
        spread(row);
        values_.push_back(value);
    }
    void append(size_t row, const Series& from, const auto& picked) {
        if (from.uniform() && (row == 0 || (uniform() && constant_ == from.constant_))) return fill(from.constant_);
        for (const size_t source : picked) push(row++, from[source]);
    }

    void persist(Archive& archive) { archive(constant_, values_); }

private:
    double constant_;
    std::vector<double> values_;
};

}  // namespace decant
