// The values of one field for the rows of a batch.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "engine/data/quality.h"
#include "engine/data/value.h"

namespace decant {

// Texts end to end in one buffer, so that adding one allocates nothing.
class Texts {
public:
    [[nodiscard]] size_t size() const { return cells_.size(); }
    std::string_view operator[](size_t row) const {
        const Cell cell = cells_[row];
        return cell.length == null_length ? std::string_view() : std::string_view(&bytes_[cell.start], cell.length);
    }
    void push_back(std::string_view text) {
        cells_.push_back({bytes_.size(), is_null(text) ? null_length : text.size()});
        bytes_ += text;
    }
    void clear() {
        bytes_.clear();
        cells_.clear();
    }
    [[nodiscard]] bool fits(size_t rows) const {
        return size() == rows && std::ranges::all_of(cells_, [&](const Cell& cell) {
                   return cell.length == null_length ||
                          (cell.start <= bytes_.size() && cell.length <= bytes_.size() - cell.start);
               });
    }

    void persist(Archive& archive) { archive(1, bytes_, 2, cells_); }

private:
    static constexpr size_t null_length = SIZE_MAX;
    struct Cell {
        size_t start;
        size_t length;

        void persist(Archive& archive) { archive(1, start, 2, length); }
    };
    std::string bytes_;
    std::vector<Cell> cells_;
};

// One row of a column, outside its batch.
struct Cell {
    Value plain;  // Unless the column is REAL.
    Measurement measurement;
    Colour colour;

    void persist(Archive& archive) { archive(1, plain, 2, measurement, 3, colour); }
};

// Whatever their quality.
bool has_same_value(const Cell& one, const Cell& other);

// Only the vector that goes with `type` is filled.
struct Column {
    Type type = Type::real;
    std::vector<double> reals{};
    std::vector<int64_t> ints{};
    Texts texts{};
    Quality quality{};

    [[nodiscard]] Measurement measurement(size_t row) const {
        return {reals[row],           quality.accuracy[row],     quality.variance[row],
                quality.lasting[row], quality.completeness[row], quality.amount[row],
                quality.weight[row],  quality.basis[row],        quality.cause[row],
                quality.mended[row]};
    }
    [[nodiscard]] Value value(size_t row) const;
    [[nodiscard]] bool null_at(size_t row) const;
    // Appends the value as a key or a table would spell it; nothing for a null.
    void append_text(std::string& out, size_t row) const;

    void copy_to(Cell& cell, size_t row) const;

    // Overwrites a REAL that is already there.
    void set(size_t row, const Measurement& measurement, const Colour& colour);
    void push(const Measurement& measurement, const Colour& colour = white);
    void push(const Cell& cell) { return type == Type::real ? push(cell.measurement, cell.colour) : push(cell.plain); }
    // For the value that was pushed last.
    void set_last_line(const LineSegment& line) { quality.line.set(reals.size() - 1, reals.size(), line); }
    // An exact value.
    void push(const Value& value);
    void clear();

    void persist(Archive& archive) { archive(1, type, 2, reals, 3, ints, 4, texts, 5, quality); }
};

}  // namespace decant
