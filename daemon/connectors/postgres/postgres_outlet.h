// Writes a batch of rows in each transaction, and gives up only those that are refused while others are taken.
#pragma once

#include <chrono>

#include "daemon/connectors/outlet.h"
#include "daemon/connectors/postgres/table.h"

namespace decant {

class PostgresOutlet final : public Outlet {
public:
    PostgresOutlet(const SinkConfig& config, PgKeywords keywords, PgTableName pattern)
        : place_(config.place()), pattern_(std::move(pattern)), connection_(std::move(keywords)) {}

    void look_into(const Backlog& backlog) override { backlog_ = &backlog; }
    Result<Receipt> deliver(const Chunk& chunk) override;

private:
    using Clock = std::chrono::steady_clock;

    static constexpr size_t most_rows = 5'000;

    void load(const Chunk& chunk);
    std::vector<PgRow> rows_in(const Chunk& chunk);
    // Rows that the table will never take go to one beside it, so that they hold up no others.
    Status prepare(PgTable& table, const PgRows& rows);
    // Gives the number of rows that were overwritten.
    Result<uint64_t> write(std::span<const PgRow> rows, bool commits);
    // Does the table take other rows than this one, right now?
    bool takes_others(size_t refused);
    Receipt lose_one(size_t row, const std::string& why);

    std::string place_;
    PgTableName pattern_;
    PgConnection connection_;
    const Backlog* backlog_ = nullptr;
    RowSplitter splitter_;

    std::string header_;
    std::vector<QueryShape> shapes_;
    std::vector<PgTable> tables_;        // By query.
    std::map<size_t, PgRow> witnesses_;  // By query: a row that the table has taken.
    std::optional<uint64_t> chunk_number_;
    std::vector<PgRow> rows_;  // Those of that chunk.
    size_t batch_rows_ = most_rows;
    size_t searches_ = 0;
    Clock::time_point next_complaint_;
    bool has_overwritten_ = false;
    std::string diversion_;  // Says which rows go to another table, until a receipt has passed that on.
};

}  // namespace decant
