// 1.013 is about one or about a thousand, and so is 1,013. The other numbers of its column tell which, or else those of
// its file.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/ingest/scalars.h"

namespace decant {

constexpr char other_mark(char mark) {
    return mark == '.' ? ',' : '.';
}

// Between commas a decimal comma would need quotes, so points are usual there. 0 stands for either.
constexpr char usual_mark_between(char delimiter) {
    return delimiter == ',' ? '.' : '\0';
}

class DecimalMarks {
public:
    explicit DecimalMarks(size_t columns = 0) : columns_(columns) {}

    // '.' or ',', or 0 while it is open. A cell with no other mark changes nothing here, so a `Layout` may read it.
    [[nodiscard]] char of(size_t column) const { return columns_[column].mark; }
    // The column's own cells have shown its mark.
    [[nodiscard]] bool is_own(size_t column) const { return columns_[column].is_own; }
    [[nodiscard]] bool has_both() const { return decimals_.has('.') && decimals_.has(','); }
    [[nodiscard]] bool has_any() const { return decimals_.has('.') || decimals_.has(','); }

    // Notes what the cell shows. Returns its mark if it needs `judge`, and else 0. `usual` is as for `judge`.
    char learn(size_t column, std::string_view cell, char usual);
    // Call it once all cells in reach have been learned. `usual` is the decimal mark where the file shows none; with 0
    // it is the cell's own.
    Grouping judge(size_t column, std::string_view cell, char usual);

    // Has a column's mark changed since the last call?
    bool take_change() { return std::exchange(has_changed_, false); }
    // The columns whose guessed mark a later cell has belied, each with the first cell that was read by the guess.
    std::vector<std::pair<size_t, std::string>> take_wrong_guesses() { return std::exchange(wrong_guesses_, {}); }

private:
    struct Column {
        char mark = 0;
        bool is_own = false;    // The column's own cells have shown the mark.
        std::string guessed{};  // The cell whose mark was taken on trust.
        std::string odd{};      // A cell that may be damaged, and shows nothing until another agrees.
    };
    struct Marks {
        bool point = false;
        bool comma = false;

        [[nodiscard]] bool has(char mark) const { return mark == '.' ? point : comma; }
        void add(char mark) { (mark == '.' ? point : comma) = true; }
    };

    [[nodiscard]] bool has_foreign_mark(size_t column, std::string_view cell) const;

    std::vector<Column> columns_;
    Marks decimals_;
    Marks groups_;
    Marks sure_decimals_;  // From cells that have both marks.
    bool has_changed_ = false;
    std::vector<std::pair<size_t, std::string>> wrong_guesses_;
};

}  // namespace decant
