// Context for readings: positions, rooms, calibrations. Its columns are fixed, and its rows may change while it is
// read.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/data/stream_spec.h"
#include "engine/data/timeline.h"
#include "engine/data/value.h"

namespace decant {

// A spreadsheet may save the key 1 as 1.0, or as 1,00.
constexpr std::string_view without_zero_decimals(std::string_view text) {
    const size_t mark = text.find_first_not_of("0123456789", text.starts_with('-') ? 1 : 0);
    if (mark == 0 || mark == std::string_view::npos || mark + 1 == text.size() ||
        (text[mark] != '.' && text[mark] != ','))
        return text;
    // Three zeros could be thousands.
    const bool is_whole = text.find_first_not_of('0', mark + 1) == std::string_view::npos && text.size() != mark + 4;
    return is_whole ? text.substr(0, mark) : text;
}
// The key with each whole number spelled in one way.
std::string with_plain_integers(std::string_view key);

using TableRow = std::vector<Value>;

// Two rows are the same if their cells are written alike.
std::string identity_of(const TableRow& row);

// Rows that go, and rows that are then added at the end.
struct TableChange {
    std::vector<TableRow> removed{};
    std::vector<TableRow> added{};

    [[nodiscard]] bool empty() const { return removed.empty() && added.empty(); }
    // What it adds to the text of the cells.
    [[nodiscard]] int64_t added_bytes() const;
    // Makes one change of this and the next. A row that is added and then removed leaves no trace.
    void extend(const TableChange& later);
    bool operator==(const TableChange& other) const;
    void persist(Archive& archive) { archive(1, removed, 2, added); }
};

// Lets one thread at a time at a table's rows. The default is for a table that only one thread uses.
class TableGuard {
public:
    virtual ~TableGuard() = default;
    virtual void run(const std::function<void()>& action) { action(); }
};

struct Table {
    // What CREATE TABLE says of a column, beside its type.
    struct Declaration {
        bool is_key = false;
        bool is_duration = false;  // A REAL in seconds, whose cells may be written like 15m.
        bool has_zone = false;
        TimeSpelling spelling{};
        InputColumn input{};
    };
    struct Column {
        std::string name;
        Type type = Type::text;
        std::vector<Value> cells{};   // Each cell also keeps its text, which is what a join matches.
        bool spells_numbers = false;  // TEXT, since its numbers are ids that must stay as written.
        Declaration declared{};
    };
    static constexpr size_t no_column = SIZE_MAX;

    std::string name;
    std::vector<Column> columns;
    std::string statement{};
    std::string file{};        // What was in it.
    size_t since = no_column;  // The columns of VALID FROM and TO.
    size_t until = no_column;
    TableChange edits{};      // What has become of the file's rows.
    int64_t added_bytes = 0;  // What the edits have added to the text of its cells.
    uint64_t version = 0;     // Counts the changes.
    // One thread changes the rows, under this. Any other reads them under it.
    std::shared_ptr<TableGuard> guard = std::make_shared<TableGuard>();

    [[nodiscard]] size_t rows() const { return columns.front().cells.size(); }
    [[nodiscard]] bool is_dated() const { return since != no_column; }
    [[nodiscard]] size_t find(std::string_view column) const;
    [[nodiscard]] TableRow row(size_t number) const;

    // When a row holds. Times that were written with no zone are in this one.
    [[nodiscard]] Period period_of(size_t number, const Zone& zone) const;
    [[nodiscard]] Period period_of(const TableRow& cells, const Zone& zone) const;
    // The rows whose period does not end after it starts.
    [[nodiscard]] size_t reversed_rows() const;

    [[nodiscard]] bool fits(const TableChange& change) const;
    void apply(const TableChange& change);
    // The change that gives it the rows of a table with the same columns.
    [[nodiscard]] TableChange change_to(const Table& other) const;
};

// A cell of a TIME column that names no zone is counted as if it were UTC, and has a `real` to show it.
constexpr double in_no_zone = 0;
inline Time time_in(const Value& cell, const Zone& zone) {
    return is_null(cell.real) ? cell.integer : zone.from_local(cell.integer).first;
}

}  // namespace decant
