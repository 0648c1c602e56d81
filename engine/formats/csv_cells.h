// Cuts one row of CSV into cells.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace decant {

// In order of preference. A space stands for any run of spaces and tabs.
constexpr std::array<char, 4> csv_delimiters{'\t', ';', ',', ' '};

class CsvCells {
public:
    enum class Outcome : uint8_t { whole, open_quote, text_after_quote };

    // Cells are trimmed, and point into `row` or into this object.
    Outcome split(std::string_view row, char delimiter);

    [[nodiscard]] size_t size() const { return cells_.size(); }
    std::string_view operator[](size_t index) const { return cells_[index]; }
    [[nodiscard]] const std::vector<std::string_view>& all() const { return cells_; }
    // The number of cells, without the empty ones at the end.
    [[nodiscard]] size_t filled() const;
    // Makes one cell of two that stand side by side in the row, with no quotes.
    void join_with_next(size_t index);

private:
    bool take_quoted(std::string_view& rest);

    std::vector<std::string_view> cells_;
    std::string unquoted_;
};

}  // namespace decant
