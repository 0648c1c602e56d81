// How a row that changes or withdraws an earlier one is told from a first row.
#pragma once

#include "engine/base/text.h"
#include "engine/data/schema.h"

namespace decant {

// The last two columns under `Revisions::marked`.
constexpr std::array<std::string_view, 2> revision_columns{"revision", "withdrawn"};

inline bool is_revision_column(std::string_view name) {
    return std::ranges::any_of(revision_columns, [&](std::string_view column) { return same_name(name, column); });
}

// Fails if the rows have a column of their own with such a name.
inline Status check_revisable(const Schema& schema) {
    for (const std::string& name : schema.names())
        if (is_revision_column(name))
            return Error{"in_use", "the column " + quote(name) + " could not be told from the mark of a revision",
                         "give it another name"};
    return Ok{};
}

// Under `Revisions::overwrite` a changed row starts with this, for its sink to see and take off. No other row does.
constexpr char overwrite_mark = ' ';

}  // namespace decant
