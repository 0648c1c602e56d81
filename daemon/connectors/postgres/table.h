// The table of one query: makes it fit the query's columns, and writes rows to it.
#pragma once

#include "daemon/connectors/postgres/connection.h"
#include "daemon/connectors/postgres/layout.h"

namespace decant {

using PgRows = std::vector<const PgRow*>;

class PgTable {
public:
    // `all` has the sink's other queries, which may write to the same table.
    PgTable(const PgTableName& pattern, const QueryShape& shape, std::span<const QueryShape> all);

    [[nodiscard]] const PgLayout& layout() const { return layout_; }
    [[nodiscard]] const std::string& name() const { return name_.name; }

    // Creates what these rows need, in a transaction of its own. It asks the server only the first time.
    Status prepare(PgConnection& connection, const PgRows& rows);
    // Someone may have changed the table.
    void forget() { found_.clear(); }
    // In the caller's transaction. Gives the number of first rows that took the place of another row.
    Result<uint64_t> write(PgConnection& connection, const PgRows& rows) const;

private:
    struct Found {
        std::string name{};  // Quoted. Empty if the table lacks the column, or it is not to be used.
        std::string type{};
    };
    // The parts of the statements, for all columns in use or only for those that identify a row.
    struct Selection {
        std::vector<size_t> columns{};
        std::vector<std::string> names{};
        std::string query{};  // Gives the bound rows, with the table's names and types.
    };

    Status fit(PgConnection& connection, const PgRows& rows);
    Result<bool> locate(PgConnection& connection);
    Status create(PgConnection& connection, const PgRows& rows);
    Status read_columns(PgConnection& connection);
    Status settle_key(PgConnection& connection);
    [[nodiscard]] bool is_needed(size_t column, const PgRows& rows) const;
    [[nodiscard]] Selection select(bool only_identity) const;
    Result<uint64_t> insert(PgConnection& connection, const PgRows& rows, bool overwrites) const;
    Status withdraw(PgConnection& connection, const PgRows& rows) const;

    PgLayout layout_;
    PgTableName name_;
    std::set<std::string, NameOrder> foreign_fields_;  // Those that only other queries write to this table.
    std::string quoted_;
    std::vector<Found> found_;  // By column of the layout. Empty until the table is prepared.
    std::vector<std::string> found_foreign_;
};

}  // namespace decant
