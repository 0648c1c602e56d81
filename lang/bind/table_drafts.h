// Tables as a script will have left them so far. Binding changes no table, and copies one only if it must.
#pragma once

#include "lang/catalog.h"

namespace decant {

class TableDrafts {
public:
    void note(const std::shared_ptr<const Table>& table, const TableChange& change) {
        Draft& draft = drafts_[table];
        draft.pending.push_back(change);
        draft.added_rows += std::ssize(change.added) - std::ssize(change.removed);
        draft.added_bytes += change.added_bytes();
    }

    // Good until the next call.
    const Table& of(const std::shared_ptr<const Table>& table) {
        const auto found = drafts_.find(table);
        if (found == drafts_.end()) return *table;
        Draft& draft = found->second;
        if (!draft.copy) draft.copy = std::make_unique<Table>(*table);
        for (const TableChange& change : std::exchange(draft.pending, {})) draft.copy->apply(change);
        return *draft.copy;
    }

    [[nodiscard]] bool is_within_limits(const std::shared_ptr<const Table>& table) {
        const Draft& draft = drafts_[table];
        return std::cmp_less_equal(
                   (static_cast<int64_t>(table->rows()) + draft.added_rows) * std::ssize(table->columns),
                   limits::table_cells) &&
               std::cmp_less_equal(std::ssize(table->file) + table->added_bytes + draft.added_bytes,
                                   limits::table_bytes);
    }

private:
    struct Draft {
        std::unique_ptr<Table> copy;
        std::vector<TableChange> pending;  // What the copy has yet to get.
        int64_t added_rows = 0;
        int64_t added_bytes = 0;
    };

    std::map<std::shared_ptr<const Table>, Draft> drafts_;
};

}  // namespace decant
