#include "daemon/connectors/postgres/postgres_outlet.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "engine/formats/topics.h"

namespace decant {
namespace {

// A row with no value in a column says nothing about that column's type.
bool has_values_of(const PgLayout& layout, const PgRow& row, const PgRow& other) {
    for (size_t i = 0; i < row.cells.size(); ++i)
        if (layout.columns()[i].role == PgColumn::Role::field && other.cells[i] && !row.cells[i]) return false;
    return true;
}

}  // namespace

void PostgresOutlet::load(const Chunk& chunk) {
    if (chunk_number_ == chunk.number) return;
    if (std::exchange(header_, chunk.header) != chunk.header) {
        shapes_ = shapes_in(header_);
        tables_.clear();
        witnesses_.clear();
        for (const QueryShape& shape : shapes_) tables_.emplace_back(pattern_, shape, shapes_);
    }
    chunk_number_ = chunk.number;
    rows_ = rows_in(chunk);
}

// The header of a later chunk may be another. Its rows are then read as far as they fit the present tables.
std::vector<PgRow> PostgresOutlet::rows_in(const Chunk& chunk) {
    std::vector<PgRow> rows;
    for (const TopicMessage& message : messages_in(chunk.lines)) {
        const std::span<const RowMember> members = splitter_.members_of(message.payload);
        const std::optional<size_t> query = find_shape(shapes_, message.topic, members);
        rows.push_back(
            query ? tables_[*query].layout().read(members, other_tags_in(shapes_[*query], message.topic, members))
                  : PgRow{});
        rows.back().query = query.value_or(0);
    }
    return rows;
}

Result<Receipt> PostgresOutlet::deliver(const Chunk& chunk) {
    load(chunk);
    const size_t first = chunk.parts_done;
    if (first >= rows_.size())
        return Receipt{.refused = chunk.rows - chunk.counted,
                       .refusal = chunk.rows > chunk.counted ? "it was spooled for another kind of sink" : ""};
    if (rows_[first].cells.empty())
        return lose_one(first, "its query is not known, as when two that have a column `query` look alike");
    size_t end = first + 1;
    while (end < std::min(rows_.size(), first + batch_rows_) && !rows_[end].cells.empty()) ++end;
    const auto batch = std::span(rows_).subspan(first, end - first);

    const Result<uint64_t> overwritten = write(batch, true);
    if (overwritten) {
        batch_rows_ = std::min(most_rows, 2 * batch_rows_);
        if (!diversion_.empty()) spdlog::warn("{}: {}", place_, diversion_);
        if (*overwritten > 0 && !std::exchange(has_overwritten_, true))
            spdlog::warn("{} had rows with the same time and keys, which SHOW SINKS counts as overwritten", place_);
        return Receipt{.parts = batch.size(),
                       .is_whole = end == rows_.size(),
                       .rows = batch.size(),
                       .refusal = std::exchange(diversion_, {}),
                       .overwritten = *overwritten};
    }
    // The batch is halved until the first bad row is alone, or until a slow server is done in time.
    batch_rows_ = std::max<size_t>(batch.size() / 2, 1);
    if (overwritten.error().code == pg_row_error) {
        if (batch.size() > 1) return Receipt{.is_whole = false};
        // The second try is for a table that was mended just before it took the other row.
        if (takes_others(first)) {
            const Result<uint64_t> again = write(batch, false);
            if (again) return Receipt{.is_whole = false};
            if (again.error().code == pg_row_error) return lose_one(first, again.error().message);
        }
    }
    for (PgTable& table : tables_) table.forget();
    diversion_.clear();
    return overwritten.error();
}

Status PostgresOutlet::prepare(PgTable& table, const PgRows& rows) {
    Status ready = table.prepare(connection_, rows);
    if (ready || (ready.error().code != pg_misfit && ready.error().code != pg_other_keys)) return ready;
    // Nobody will mend the table for a query that has been edited or dropped since.
    const std::vector<QueryShape> newest = shapes_in(backlog_->copy_of(backlog_->last_number()).header);
    const bool is_outdated = !table.is_among(newest);
    if (!is_outdated) {
        table.find_rival(newest);
        ready = table.prepare(connection_, rows);
    }
    std::string why;
    while (!ready) {
        const Error& error = ready.error();
        if ((error.code != pg_other_keys && (error.code != pg_misfit || !is_outdated)) || !table.divert()) return ready;
        if (why.empty()) why = error.message;
        ready = table.prepare(connection_, rows);
    }
    if (!why.empty())
        diversion_ +=
            fmt::format("{}rows of {} go to the table {}, since they do not fit {}",
                        diversion_.empty() ? "" : ". Also, ", table.shape().name, pg_identifier(table.name()), why);
    return ready;
}

Result<uint64_t> PostgresOutlet::write(std::span<const PgRow> rows, bool commits) {
    std::map<size_t, PgRows> by_query;
    for (const PgRow& row : rows) by_query[row.query].push_back(&row);
    for (const auto& [query, own] : by_query) DECANT_TRY(prepare(tables_[query], own));
    DECANT_TRY(connection_.begin());
    uint64_t overwritten = 0;
    for (const auto& [query, own] : by_query) {
        const Result<uint64_t> written = tables_[query].write(connection_, own);
        if (!written)
            return Error{written.error().code, fmt::format("the table {}: {}", pg_identifier(tables_[query].name()),
                                                           written.error().message)};
        overwritten += *written;
    }
    if (commits) DECANT_TRY(connection_.commit());
    connection_.roll_back();
    for (const auto& [query, own] : by_query)
        if (own.back()->kind != PgRow::Kind::withdrawn) witnesses_[query] = PgRow(*own.back());
    return overwritten;
}

// Each trial is rolled back, so the rows keep their order.
bool PostgresOutlet::takes_others(size_t refused) {
    constexpr size_t most_trials = 8;
    const size_t query = rows_[refused].query;
    const auto may_witness = [&](const PgRow& row) {
        return row.query == query && row.kind != PgRow::Kind::withdrawn && !row.cells.empty() &&
               has_values_of(tables_[query].layout(), row, rows_[refused]);
    };
    const auto known = witnesses_.find(query);
    if (known != witnesses_.end() && may_witness(known->second) && write({&known->second, 1}, false)) return true;

    std::vector<PgRow> later;
    const uint64_t front = chunk_number_.value_or(0);
    if (const uint64_t others = backlog_->last_number() - front; others > 0)
        later = rows_in(backlog_->copy_of(front + others - (searches_ % others)));
    PgRows candidates;
    for (const auto rows : {std::span(rows_).subspan(refused + 1), std::span(later)})
        for (const PgRow& row : rows)
            if (may_witness(row)) candidates.push_back(&row);
    // Each search tries other rows.
    const size_t step = 1 + (candidates.size() / most_trials);
    for (size_t i = searches_++ % step; i < candidates.size(); i += step) {
        const Result<uint64_t> taken = write({candidates[i], 1}, false);
        if (taken || taken.error().code != pg_row_error) return static_cast<bool>(taken);
    }
    return false;
}

Receipt PostgresOutlet::lose_one(size_t row, const std::string& why) {
    if (Clock::now() >= next_complaint_) {
        next_complaint_ = Clock::now() + std::chrono::minutes(10);
        spdlog::error("{} refuses some rows, which SHOW SINKS counts as lost: {}", place_, why);
    }
    return {.refused = 1, .parts = 1, .is_whole = row + 1 == rows_.size(), .rows = 1, .refusal = why};
}

}  // namespace decant
