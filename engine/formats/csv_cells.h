// Cuts one row of CSV into cells.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/buffers.h"
#include "engine/base/text.h"
#include "engine/formats/csv_formulas.h"

namespace decant {

// In order of preference. A space stands for any run of spaces and tabs.
constexpr std::array<char, 4> csv_delimiters{'\t', ';', ',', ' '};

class CsvCells {
public:
    enum class Outcome : uint8_t { whole, open_quote, text_after_quote };

    // Cells are trimmed and unescaped, and point into `row` or into this object.
    Outcome split(std::string_view row, char delimiter) {
        cells_.clear();
        unquoted_.clear();
        if (unquoted_.capacity() < row.size()) unquoted_.reserve(row.size());
        const bool spaces = delimiter == ' ';
        const auto ends_cell = [&](char c) { return c == delimiter || (spaces && c == '\t'); };
        for (std::string_view rest = spaces ? trim(row) : row;; rest.remove_prefix(1)) {
            while (!rest.empty() && is_blank(rest.front()) && (spaces || rest.front() != delimiter))
                rest.remove_prefix(1);
            const bool quoted = rest.starts_with('"');
            if (quoted && !take_quoted(rest)) return Outcome::open_quote;
            const std::string_view plain(rest.begin(), std::ranges::find_if(rest, ends_cell));
            if (!quoted)
                cells_.push_back(without_escape(trim(plain)));
            else if (!trim(plain).empty())
                return Outcome::text_after_quote;
            rest.remove_prefix(plain.size());
            if (rest.empty()) return Outcome::whole;
        }
    }

    [[nodiscard]] size_t size() const { return cells_.size(); }
    std::string_view operator[](size_t index) const { return cells_[index]; }
    [[nodiscard]] const std::vector<std::string_view>& all() const { return cells_; }

    // The number of cells, without the empty ones at the end.
    [[nodiscard]] size_t filled() const {
        size_t count = cells_.size();
        while (count > 0 && cells_[count - 1].empty()) --count;
        return count;
    }

    // Makes one cell of two that stand side by side in the row, with no quotes.
    void join_with_next(size_t index) {
        cells_[index] = {cells_[index].begin(), cells_[index + 1].end()};
        cells_.erase(cells_.begin() + static_cast<ptrdiff_t>(index) + 1);
    }

    void free() {
        free_buffer(cells_);
        free_buffer(unquoted_);
    }

private:
    bool take_quoted(std::string_view& rest) {
        const size_t start = unquoted_.size();
        for (rest.remove_prefix(1);; rest.remove_prefix(1)) {
            const size_t end = rest.find('"');
            if (end == std::string_view::npos) return false;
            unquoted_ += rest.substr(0, end);
            rest.remove_prefix(end + 1);
            if (!rest.starts_with('"')) break;
            unquoted_ += '"';
        }
        cells_.push_back(without_escape(std::string_view(unquoted_).substr(start)));
        return true;
    }

    std::vector<std::string_view> cells_;
    std::string unquoted_;
};

}  // namespace decant
