#include "engine/data/table.h"

#include <unordered_map>

#include "engine/base/collect.h"
#include "engine/base/text.h"
#include "engine/data/keys.h"

namespace decant {
namespace {

// Rows that are to go. Each stands for one row that is like it.
class DoomedRows {
public:
    explicit DoomedRows(const std::vector<TableRow>& rows) {
        for (const TableRow& row : rows) ++counts_[identity_of(row)];
    }

    [[nodiscard]] bool empty() const { return counts_.empty(); }
    bool take(const TableRow& row) {
        const auto found = counts_.find(identity_of(row));
        if (found == counts_.end()) return false;
        if (--found->second == 0) counts_.erase(found);
        return true;
    }
    // Of rows that are alike, the last ones go.
    std::vector<bool> take_from(size_t rows, const auto& row_at) {
        std::vector<bool> goes(rows);
        for (size_t row = rows; row > 0 && !empty(); --row) goes[row - 1] = take(row_at(row - 1));
        return goes;
    }

private:
    std::unordered_map<std::string, size_t> counts_;
};

template <class Item>
void erase_marked(std::vector<Item>& items, const std::vector<bool>& goes) {
    std::erase_if(items, [&](const Item& item) { return goes[static_cast<size_t>(&item - items.data())]; });
}

int64_t bytes_of(const std::vector<TableRow>& rows) {
    int64_t bytes = 0;
    for (const TableRow& row : rows)
        for (const Value& cell : row) bytes += std::ssize(cell.text);
    return bytes;
}

Period period_between(const Value* since, const Value* until, const Zone& zone) {
    Period period;
    if (since != nullptr && !is_null(since->integer)) period.since = time_in(*since, zone);
    if (until != nullptr && !is_null(until->integer)) period.until = time_in(*until, zone);
    return period;
}

}  // namespace

std::string with_plain_integers(std::string_view key) {
    std::string plain;
    if (key.empty()) return plain;
    for (const std::string_view part : split(key.substr(0, key.size() - 1), '\0'))
        append_key_part(plain, without_zero_decimals(part));
    return plain;
}

std::string identity_of(const TableRow& row) {
    std::string identity;
    for (const Value& cell : row) identity.append(cell.text).push_back('\0');
    return identity;
}

int64_t TableChange::added_bytes() const {
    return bytes_of(added) - bytes_of(removed);
}

void TableChange::extend(const TableChange& later) {
    if (!later.removed.empty()) {
        DoomedRows doomed(later.removed);
        erase_marked(added, doomed.take_from(added.size(), [&](size_t row) -> const TableRow& { return added[row]; }));
        for (const TableRow& row : later.removed)
            if (doomed.take(row)) removed.push_back(row);
    }
    added.insert(added.end(), later.added.begin(), later.added.end());
}

bool TableChange::operator==(const TableChange& other) const {
    return std::ranges::equal(removed, other.removed, {}, identity_of, identity_of) &&
           std::ranges::equal(added, other.added, {}, identity_of, identity_of);
}

size_t Table::find(std::string_view column) const {
    const auto found = std::ranges::find_if(columns, [&](const Column& one) { return same_name(one.name, column); });
    return found == columns.end() ? no_column : static_cast<size_t>(found - columns.begin());
}

TableRow Table::row(size_t number) const {
    return collect(columns, [&](const Column& column) { return column.cells[number]; });
}

Period Table::period_of(size_t number, const Zone& zone) const {
    const auto cell = [&](size_t column) { return column == no_column ? nullptr : &columns[column].cells[number]; };
    return period_between(cell(since), cell(until), zone);
}

Period Table::period_of(const TableRow& cells, const Zone& zone) const {
    const auto cell = [&](size_t column) { return column == no_column ? nullptr : &cells[column]; };
    return period_between(cell(since), cell(until), zone);
}

size_t Table::reversed_rows() const {
    const Zone utc;
    size_t count = 0;
    for (size_t number = 0; is_dated() && number < rows(); ++number) count += period_of(number, utc).empty() ? 1U : 0U;
    return count;
}

bool Table::fits(const TableChange& change) const {
    const auto has_width = [&](const TableRow& cells) { return cells.size() == columns.size(); };
    return std::ranges::all_of(change.removed, has_width) && std::ranges::all_of(change.added, has_width);
}

void Table::apply(const TableChange& change) {
    TableChange done{.added = change.added};
    std::vector<bool> goes;
    if (!change.removed.empty())
        goes = DoomedRows(change.removed).take_from(rows(), [&](size_t number) { return row(number); });
    for (size_t number = 0; number < goes.size(); ++number)
        if (goes[number]) done.removed.push_back(row(number));
    guard->run([&] {
        for (size_t i = 0; i < columns.size(); ++i) {
            if (!done.removed.empty()) erase_marked(columns[i].cells, goes);
            for (const TableRow& cells : done.added) columns[i].cells.push_back(cells[i]);
        }
        ++version;
    });
    added_bytes += done.added_bytes();
    edits.extend(done);
}

// The order of the rows decides ties, so it must come out the same too.
TableChange Table::change_to(const Table& other) const {
    TableChange change;
    size_t next = 0;
    for (size_t number = 0; number < rows(); ++number) {
        TableRow cells = row(number);
        if (next < other.rows() && identity_of(cells) == identity_of(other.row(next)))
            ++next;
        else
            change.removed.push_back(std::move(cells));
    }
    for (; next < other.rows(); ++next) change.added.push_back(other.row(next));
    return change;
}

}  // namespace decant
