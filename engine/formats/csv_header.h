// The lines at the top of a CSV file, as streams and tables both know them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace decant {

// Loggers put up to so many rows of units under the header.
constexpr size_t most_rows_of_units = 3;

// The separator that a spreadsheet's line `sep=;` names, or 0 for any other line.
char stated_delimiter(std::string_view line);

// The name by which the `number`th of several columns with one name is picked.
std::string numbered_name(std::string_view name, size_t number);
// Gives every name that comes more than once its number: Hum#1, Hum#2.
void number_repeats(std::vector<std::string>& names);

// No cell is a number, or like a date.
bool has_only_words(std::span<const std::string_view> cells);

// Finds out from a file's rows which of its columns could tell sensors apart.
class KeyCandidates {
public:
    KeyCandidates(size_t columns, size_t time_column) : columns_(columns), time_column_(time_column) {}

    void add(std::span<const std::string_view> row);
    void rule_out(size_t column) { columns_[column] = {}; }
    // Fractions and negative numbers are measurements, unless the file has several rows for one time.
    [[nodiscard]] bool could_be_key(size_t column) const {
        return columns_[column].has_values && (!columns_[column].is_measured || has_repeated_time_);
    }

private:
    struct Seen {
        bool has_values = false;
        bool is_measured = false;
    };

    std::vector<Seen> columns_;
    size_t time_column_;
    std::string last_time_;
    bool has_repeated_time_ = false;
};

}  // namespace decant
