// The table of one query: makes it fit the query's columns, and writes rows to it.
#pragma once

#include <chrono>

#include "daemon/connectors/postgres/connection.h"
#include "daemon/connectors/postgres/layout.h"

namespace decant {

using PgRows = std::vector<const PgRow*>;

// The codes of errors for rows that will never fit the table as it is. With the first, the user may be about to mend
// it.
constexpr std::string_view pg_misfit = "pg_misfit";
constexpr std::string_view pg_other_keys = "pg_other_keys";

class PgTable {
public:
    // `all` has the sink's other queries, which may write to the same table.
    PgTable(const PgTableName& pattern, const QueryShape& shape, std::span<const QueryShape> all);

    [[nodiscard]] const PgLayout& layout() const { return layout_; }
    [[nodiscard]] const std::string& name() const { return name_.name; }
    [[nodiscard]] const QueryShape& shape() const { return shape_; }

    // Does the query still have these keys and columns?
    [[nodiscard]] bool is_among(std::span<const QueryShape> all) const;
    // Looks for a query that writes the same values to the table, so that each could withdraw the other's.
    void find_rival(std::span<const QueryShape> all);
    // Turns to a table beside the present one. False if there is no further one.
    bool divert();

    // Creates what these rows need, in a transaction of its own. It asks the server only the first time.
    Status prepare(PgConnection& connection, const PgRows& rows);
    // Someone may have changed the table.
    void forget();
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
    Status add_columns(PgConnection& connection, const PgRows& rows);
    Status settle_types(PgConnection& connection);
    Status widen(PgConnection& connection, Found& column);
    Status settle_key(PgConnection& connection);
    [[nodiscard]] bool shares_rows_with(const QueryShape& other) const;
    // The statement that marks a column as this query's.
    [[nodiscard]] std::string claim(const PgColumn& column) const;
    [[nodiscard]] bool is_needed(size_t column, const PgRows& rows) const;
    [[nodiscard]] Selection select(bool only_identity) const;
    Result<uint64_t> insert(PgConnection& connection, const PgRows& rows, bool overwrites) const;
    Status withdraw(PgConnection& connection, const PgRows& rows) const;

    QueryShape shape_;
    PgLayout layout_;
    PgTableName pattern_;
    PgTableName name_;
    int diversions_ = 0;
    std::set<std::string, NameOrder> foreign_fields_;   // Those that only other queries write to this table,
    std::set<std::string, NameOrder> foreign_columns_;  // and all that they write.
    std::optional<Error> rivalry_;
    std::chrono::steady_clock::time_point next_widening_;
    std::string widening_fault_;

    std::string quoted_;
    bool is_users_ = false;                   // Decant has not created the table.
    std::vector<Found> found_;                // By column of the layout. Empty until the table is prepared.
    std::vector<std::string> found_foreign_;  // Also those of queries that are gone.
    std::vector<std::string> found_former_;   // Those that the query no longer has.
    bool lacks_foreign_ = false;
};

}  // namespace decant
