// The columns that one query has in PostgreSQL, and its rows as their cells.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "daemon/connectors/spool/query_shapes.h"

namespace decant {

// As in the config. {query} in the name stands for the query's.
struct PgTableName {
    std::string schema{};  // Empty: the search path decides.
    std::string name = "{query}";

    // NAME or SCHEMA.NAME, where each may be in double quotes.
    static std::optional<PgTableName> parse(std::string_view text);
    [[nodiscard]] PgTableName for_query(const std::string& query) const;
    // A table beside this one, whose name is the same for the same `purpose`.
    [[nodiscard]] PgTableName beside(std::string_view purpose) const;
    [[nodiscard]] std::string quoted() const;
    bool operator==(const PgTableName&) const = default;
};

struct PgColumn {
    enum class Role : uint8_t {
        key,
        time,
        nanoseconds,  // What a timestamp has no room for.
        field,
        quality,
        rare,  // Quality that only some rows have.
    };

    std::string name;
    std::string_view type;
    Role role = Role::field;

    [[nodiscard]] bool identifies() const { return role <= Role::nanoseconds; }
    // Can a column of that type take its values? A user may well keep text as numbers, but Decant does not.
    [[nodiscard]] bool fits(std::string_view found_type, bool is_users) const;
};

struct PgRow {
    enum class Kind : uint8_t { first, changed, withdrawn };

    size_t query = 0;  // Its place in the chunk's header.
    Kind kind = Kind::first;
    std::vector<std::optional<std::string>> cells{};  // By column. None if the row cannot be read.
};

class PgLayout {
public:
    explicit PgLayout(const QueryShape& shape);

    [[nodiscard]] const std::vector<PgColumn>& columns() const { return columns_; }
    [[nodiscard]] size_t time_column() const { return time_column_; }
    [[nodiscard]] size_t nanoseconds_column() const { return time_column_ + 1; }
    [[nodiscard]] PgRow read(std::span<const RowMember> members, std::span<const RowMember* const> kept_tags) const;

private:
    void add(const std::string& name, std::string_view type, PgColumn::Role role);
    void split_time(PgRow& row) const;

    std::vector<PgColumn> columns_;  // Keys, time and nanoseconds come first.
    std::map<std::string, size_t, std::less<>> by_member_;
    std::set<std::string, NameOrder> taken_names_;
    size_t time_column_ = 0;
    std::optional<size_t> tags_column_;  // These two hold what KEEP OTHERS has kept.
    std::optional<size_t> fields_column_;
    bool is_marked_;
};

}  // namespace decant
