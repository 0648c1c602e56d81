// Something for each row of a batch, held as one constant for as long as they are all the same.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "engine/state/archive.h"

namespace decant {

template <class T>
class SeriesOf {
public:
    explicit SeriesOf(T constant) : constant_(std::move(constant)) {}

    const T& operator[](size_t row) const { return values_.empty() ? constant_ : values_[row]; }
    // For a hot loop: it reads with no branch.
    struct View {
        const T* values;
        size_t mask;

        const T& operator[](size_t row) const { return values[row & mask]; }
    };
    [[nodiscard]] View view() const { return uniform() ? View{&constant_, 0} : View{values_.data(), SIZE_MAX}; }

    [[nodiscard]] bool uniform() const { return values_.empty(); }
    [[nodiscard]] bool is_all(const T& value) const { return uniform() && constant_ == value; }

    [[nodiscard]] bool fits(size_t rows) const { return uniform() || values_.size() == rows; }

    void fill(const T& constant) {
        constant_ = constant;
        values_.clear();
    }

    // Gives every row a value of its own, to be written.
    std::span<T> spread(size_t rows) {
        if (values_.empty()) values_.assign(rows, constant_);
        return values_;
    }

    // The series does not know its length while it is uniform, so the caller says how many rows there are.
    void set(size_t row, size_t rows, const T& value) {
        if (!is_all(value)) spread(rows)[row] = value;
    }

    // `row` is the length so far, which a uniform series does not know.
    void push(size_t row, const T& value) {
        if (is_all(value)) return;
        if (row == 0) return fill(value);
        spread(row);
        values_.push_back(value);
    }

    void append(size_t row, const SeriesOf& from, const auto& picked) {
        if (from.uniform() && is_all(from.constant_)) return;
        if (from.uniform() && row == 0) return fill(from.constant_);
        append_each(row, from, picked);
    }

    [[gnu::noinline]] void append_each(size_t row, const SeriesOf& from, const auto& picked) {
        const View source = from.view();
        auto next = picked.begin();
        for (; next != picked.end() && uniform(); ++next) push(row++, source[*next]);
        if (next == picked.end()) return;
        values_.resize(row + static_cast<size_t>(picked.end() - next), constant_);
        std::transform(next, picked.end(), &values_[row], [&](size_t its) { return source[its]; });
    }

    void persist(Archive& archive) { archive(1, constant_, 2, values_); }

private:
    T constant_;
    std::vector<T> values_;
};

using Series = SeriesOf<double>;

}  // namespace decant
