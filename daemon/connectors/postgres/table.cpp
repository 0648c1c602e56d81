#include "daemon/connectors/postgres/table.h"

#include <boost/unordered/unordered_flat_map.hpp>
#include <fmt/format.h>

#include "engine/base/collect.h"

namespace decant {
namespace {

// Comments say which tables Decant has created, and for which query it has added a column.
constexpr std::string_view table_comment = "Created by Decant";
constexpr std::string_view column_comment = "Added by Decant for the query ";

constexpr const char* columns_query =
    "SELECT attname, format_type(atttypid, -1), coalesce(col_description(attrelid, attnum), ''), "
    "coalesce(obj_description(attrelid, 'pg_class'), '') FROM pg_attribute "
    "WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped";

// The columns of each index that ON CONFLICT can use.
constexpr const char* unique_indexes_query =
    "SELECT indexrelid, attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid "
    "AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1]) WHERE indrelid = $1::text::regclass "
    "AND indisunique AND indisvalid AND indimmediate AND indpred IS NULL AND indexprs IS NULL";

// One array of text for each column.
std::vector<std::string> arrays_of(const PgRows& rows, std::span<const size_t> columns) {
    return collect(columns, [&](size_t column) {
        std::string array;
        for (const PgRow* row : rows) {
            array += array.empty() ? '{' : ',';
            const std::optional<std::string>& cell = row->cells[column];
            if (!cell) {
                array += "NULL";
                continue;
            }
            array += '"';
            for (const char c : *cell) {
                if (c == '"' || c == '\\') array += '\\';
                array += c;
            }
            array += '"';
        }
        return array + '}';
    });
}

// `form` has {0} for each name.
std::string for_each_name(std::span<const std::string> names, std::string_view form, std::string_view separator) {
    return join(collect(names, [&](const std::string& name) { return fmt::format(fmt::runtime(form), name); }),
                separator);
}

std::string pg_literal(std::string text) {
    std::erase(text, '\0');
    replace_all(text, "\\", "\\\\");
    replace_all(text, "'", "''");
    return "E'" + text + '\'';
}

// These two are the same for shapes that fit the same table.
std::string key_signature(const QueryShape& shape) {
    std::vector<std::string> keys = collect(shape.keys, [](const std::string& key) { return lower(key); });
    std::ranges::sort(keys);
    return lower(shape.time) + '\n' + join(keys, "\n");
}

std::string full_signature(const QueryShape& shape) {
    std::string signature = key_signature(shape);
    for (const ShapeField& field : shape.fields)
        signature += fmt::format("\n{} {}", lower(field.name), static_cast<int>(field.type));
    return signature;
}

}  // namespace

PgTable::PgTable(const PgTableName& pattern, const QueryShape& shape, std::span<const QueryShape> all)
    : shape_(shape), layout_(shape), pattern_(pattern), name_(pattern.for_query(shape.name)) {
    for (const QueryShape& other : all) {
        if (!shares_rows_with(other)) continue;
        const PgLayout theirs(other);
        for (const PgColumn& column : theirs.columns()) {
            foreign_columns_.insert(column.name);
            if (column.role == PgColumn::Role::field) foreign_fields_.insert(column.name);
        }
    }
    for (const PgColumn& column : layout_.columns()) foreign_fields_.erase(column.name);
    find_rival(all);
}

bool PgTable::shares_rows_with(const QueryShape& other) const {
    return !same_name(other.name, shape_.name) && pattern_.for_query(other.name) == pattern_.for_query(shape_.name) &&
           key_signature(other) == key_signature(shape_);
}

bool PgTable::is_among(std::span<const QueryShape> all) const {
    return std::ranges::any_of(all, [&](const QueryShape& other) {
        return same_name(other.name, shape_.name) && full_signature(other) == full_signature(shape_);
    });
}

void PgTable::find_rival(std::span<const QueryShape> all) {
    rivalry_.reset();
    for (const QueryShape& other : all) {
        if (!other.is_marked || !shares_rows_with(other)) continue;
        const auto both = std::ranges::find_first_of(
            shape_.fields, other.fields,
            [](const ShapeField& own, const ShapeField& theirs) { return same_name(own.name, theirs.name); });
        if (both == shape_.fields.end()) continue;
        rivalry_ = Error{std::string(pg_misfit),
                         fmt::format("the queries {} and {} both write its column {}, so one could delete the other's "
                                     "values",
                                     shape_.name, other.name, pg_identifier(both->name)),
                         "rename the column in one of them, or give each a table"};
    }
}

// The first table beside is for the query's keys, so that it too can gain columns. The second is for its very columns.
bool PgTable::divert() {
    if (diversions_ == 2) return false;
    const std::string signature = ++diversions_ == 1 ? key_signature(shape_) : full_signature(shape_);
    name_ = pattern_.for_query(shape_.name).beside(lower(shape_.name) + '\n' + signature);
    found_.clear();
    return true;
}

void PgTable::forget() {
    found_.clear();
    diversions_ = 0;
    name_ = pattern_.for_query(shape_.name);
}

std::string PgTable::claim(const PgColumn& column) const {
    return fmt::format("COMMENT ON COLUMN {}.{} IS {}", quoted_, pg_identifier(column.name),
                       pg_literal(std::string(column_comment) + shape_.name));
}

bool PgTable::is_needed(size_t column, const PgRows& rows) const {
    const PgColumn::Role role = layout_.columns()[column].role;
    if (role == PgColumn::Role::nanoseconds)
        return std::ranges::any_of(rows, [&](const PgRow* row) { return row->cells[column] != "0"; });
    return role != PgColumn::Role::rare ||
           std::ranges::any_of(rows, [&](const PgRow* row) { return row->cells[column].has_value(); });
}

Status PgTable::prepare(PgConnection& connection, const PgRows& rows) {
    bool is_ready = !found_.empty();
    for (size_t i = layout_.nanoseconds_column() + 1; is_ready && i < found_.size(); ++i)
        is_ready = !found_[i].name.empty() || !is_needed(i, rows);
    // Another query may since have added its columns.
    const bool withdraws = std::ranges::count(rows, PgRow::Kind::withdrawn, &PgRow::kind) > 0;
    if (is_ready && (!withdraws || !lacks_foreign_)) return Ok{};
    DECANT_TRY(connection.begin());
    const Status fitted = fit(connection, rows);
    if (fitted) return Ok{};
    found_.clear();
    connection.roll_back();
    const std::string& code = fitted.error().code;
    return Error{code == pg_row_error ? "postgres" : code,
                 fmt::format("the table {}: {}", name_.quoted(), fitted.error().text())};
}

Status PgTable::fit(PgConnection& connection, const PgRows& rows) {
    if (rivalry_ && diversions_ == 0) return *rivalry_;
    DECANT_LET(exists, locate(connection));
    if (!exists) DECANT_TRY(create(connection, rows));
    DECANT_TRY(read_columns(connection));
    DECANT_TRY(settle_key(connection));
    DECANT_TRY(settle_types(connection));
    DECANT_TRY(add_columns(connection, rows));
    return connection.commit();
}

Status PgTable::add_columns(PgConnection& connection, const PgRows& rows) {
    std::vector<std::string> additions;
    std::vector<std::string> claims;
    for (size_t i = layout_.nanoseconds_column() + 1; i < found_.size(); ++i) {
        const PgColumn& column = layout_.columns()[i];
        if (!found_[i].name.empty() || !is_needed(i, rows)) continue;
        found_[i] = {pg_identifier(column.name), std::string(column.type)};
        additions.push_back(fmt::format("ADD COLUMN {} {}", found_[i].name, column.type));
        claims.push_back(claim(column));
    }
    if (!additions.empty())
        DECANT_TRY(connection.run(fmt::format("ALTER TABLE {} {}; {}", quoted_, join(additions), join(claims, "; "))));
    return Ok{};
}

Status PgTable::settle_types(PgConnection& connection) {
    for (size_t i = 0; i < found_.size(); ++i) {
        const PgColumn& column = layout_.columns()[i];
        Found& found = found_[i];
        if (found.name.empty() || column.fits(found.type, is_users_)) continue;
        const bool can_widen = !is_users_ && found.type == "bigint" && column.type == "double precision";
        const Status widened = can_widen ? widen(connection, found) : Status(Ok{});
        if (can_widen && widened) continue;
        return Error{std::string(pg_misfit),
                     fmt::format("its column {} is {}, and the query {} gives {}{}", found.name, found.type,
                                 shape_.name, column.type, widened ? "" : " (" + widened.error().message + ')'),
                     "change the column's type with ALTER TABLE, or give it another name in the query"};
    }
    return Ok{};
}

// This locks and rewrites the table, so after a failure it is left in peace for a while.
Status PgTable::widen(PgConnection& connection, Found& column) {
    constexpr int64_t exact = int64_t{1} << 53U;
    const auto now = std::chrono::steady_clock::now();
    if (now < next_widening_) return Error{"postgres", widening_fault_};
    Result<PgReply> reply = connection.run(
        fmt::format("SELECT 1 FROM {0} WHERE {1} NOT BETWEEN -{2} AND {2} LIMIT 1", quoted_, column.name, exact));
    const std::string type = reply && reply->rows.empty() ? "double precision" : "numeric";
    if (reply) reply = connection.run(fmt::format("ALTER TABLE {} ALTER {} TYPE {}", quoted_, column.name, type));
    if (!reply) {
        next_widening_ = now + std::chrono::minutes(5);
        widening_fault_ = reply.error().message;
        return reply.error();
    }
    column.type = type;
    return Ok{};
}

// A table that was created without quotes has its name in small letters.
Result<bool> PgTable::locate(PgConnection& connection) {
    for (const std::string& name : {name_.quoted(), lower(name_.quoted())}) {
        DECANT_LET(found, connection.run("SELECT 1 WHERE to_regclass($1) IS NOT NULL", {&name, 1}));
        quoted_ = name;
        if (!found.rows.empty()) return true;
    }
    quoted_ = name_.quoted();
    return false;
}

Status PgTable::create(PgConnection& connection, const PgRows& rows) {
    if (!name_.schema.empty()) {
        // IF NOT EXISTS would need the right to create one.
        const std::string schema = pg_identifier(name_.schema);
        DECANT_LET(found, connection.run("SELECT 1 WHERE to_regnamespace($1) IS NOT NULL", {&schema, 1}));
        if (found.rows.empty()) DECANT_TRY(connection.run("CREATE SCHEMA " + schema));
    }
    std::vector<std::string> definitions;
    std::vector<std::string> key;
    std::vector<std::string> comments{fmt::format("COMMENT ON TABLE {} IS '{}'", quoted_, table_comment)};
    for (size_t i = 0; i < layout_.columns().size(); ++i) {
        const PgColumn& column = layout_.columns()[i];
        if (!is_needed(i, rows)) continue;
        definitions.insert(i == layout_.time_column() ? definitions.begin() : definitions.end(),
                           fmt::format("{} {}", pg_identifier(column.name), column.type));
        if (column.identifies())
            key.push_back(pg_identifier(column.name));
        else
            comments.push_back(claim(column));
    }
    DECANT_TRY(connection.run(fmt::format("CREATE TABLE {} ({}, PRIMARY KEY ({})); {}", quoted_, join(definitions),
                                          join(key), join(comments, "; "))));
    return Ok{};
}

Status PgTable::read_columns(PgConnection& connection) {
    DECANT_LET(reply, connection.run(columns_query, {&quoted_, 1}));
    found_.assign(layout_.columns().size(), {});
    found_foreign_.clear();
    found_former_.clear();
    size_t foreign_fields = 0;
    for (const std::vector<std::string>& theirs : reply.rows) {
        const std::string& name = theirs[0];
        const std::string_view comment = theirs[2];
        is_users_ = theirs[3] != table_comment;
        bool is_own = false;
        for (size_t i = 0; i < found_.size(); ++i) {
            const std::string& own = layout_.columns()[i].name;
            is_own = is_own || same_name(own, name);
            if (own == name || (found_[i].name.empty() && same_name(own, name)))
                found_[i] = {pg_identifier(name), theirs[1]};
        }
        foreign_fields += foreign_fields_.count(name);
        if (is_own || (!foreign_fields_.contains(name) && !comment.starts_with(column_comment))) continue;
        const bool is_former =
            !foreign_columns_.contains(name) && same_name(comment.substr(column_comment.size()), shape_.name);
        (is_former ? found_former_ : found_foreign_).push_back(pg_identifier(name));
    }
    lacks_foreign_ = diversions_ == 0 && foreign_fields < foreign_fields_.size();
    return Ok{};
}

Status PgTable::settle_key(PgConnection& connection) {
    const auto other_keys = [&](const std::string& why, const std::string& remedy) {
        return is_users_ ? Error{std::string(pg_misfit), why, remedy} : Error{std::string(pg_other_keys), why};
    };
    for (size_t i = 0; i <= layout_.time_column(); ++i)
        if (found_[i].name.empty())
            return other_keys("it has no column " + pg_identifier(layout_.columns()[i].name),
                              "add it to the table and to its unique index, or name another table");
    if (const Found& time = found_[layout_.time_column()]; !time.type.starts_with("timestamp"))
        return other_keys(fmt::format("its column {} is {}", time.name, time.type), "make it timestamptz");
    DECANT_LET(reply, connection.run(unique_indexes_query, {&quoted_, 1}));
    std::map<std::string, std::set<std::string>> indexes;
    for (const std::vector<std::string>& row : reply.rows) indexes[row[0]].insert(pg_identifier(row[1]));
    const auto is_indexed = [&] {
        const std::vector<std::string> key = select(true).names;
        return std::ranges::any_of(indexes,
                                   [&](const auto& index) { return index.second == std::set(key.begin(), key.end()); });
    };
    if (is_indexed()) return Ok{};
    found_[layout_.nanoseconds_column()] = {};
    if (is_indexed()) return Ok{};
    const std::string key = join(select(true).names);
    for (const auto& [number, columns] : indexes)
        if (!is_users_ || columns.contains(found_[layout_.time_column()].name))
            return other_keys(fmt::format("its unique index is on ({}), and the query needs one on ({})",
                                          join(std::vector(columns.begin(), columns.end())), key),
                              "change the index, or name another table");
    const Result<PgReply> made = connection.run(fmt::format("CREATE UNIQUE INDEX ON {} ({})", quoted_, key));
    if (made) return Ok{};
    return Error{std::string(made.error().code == pg_row_error ? pg_misfit : "postgres"),
                 fmt::format("it needs a unique index on ({}): {}", key, made.error().message)};
}

// Values go as text and are cast, so a value that does not fit its column is refused, and never rounded or cut.
PgTable::Selection PgTable::select(bool only_identity) const {
    Selection selection;
    std::vector<std::string> casts;
    std::vector<std::string> arrays;
    for (size_t i = 0; i < found_.size(); ++i) {
        if (found_[i].name.empty() || (only_identity && !layout_.columns()[i].identifies())) continue;
        selection.columns.push_back(i);
        selection.names.push_back(found_[i].name);
        casts.push_back(fmt::format("{0}::{1} AS {0}", found_[i].name, found_[i].type));
        arrays.push_back(fmt::format("unnest(${}::text[])", arrays.size() + 1));
    }
    selection.query =
        fmt::format("SELECT {} FROM ROWS FROM ({}) AS bound ({})", join(casts), join(arrays), join(selection.names));
    return selection;
}

Result<uint64_t> PgTable::insert(PgConnection& connection, const PgRows& rows, bool overwrites) const {
    if (rows.empty()) return uint64_t{0};
    const Selection all = select(false);
    const std::vector<std::string> key = select(true).names;
    const auto values = std::span(all.names).subspan(key.size());
    std::vector<std::string> settings =
        collect(values, [](const std::string& name) { return fmt::format("{0} = EXCLUDED.{0}", name); });
    for (const std::string& name : found_former_) settings.push_back(name + " = NULL");
    const std::string action = overwrites && !settings.empty() ? "UPDATE SET " + join(settings) : "NOTHING";
    DECANT_LET(reply, connection.run(fmt::format("INSERT INTO {} AS kept ({}) {} ON CONFLICT ({}) DO {}", quoted_,
                                                 join(all.names), all.query, join(key), action),
                                     arrays_of(rows, all.columns)));
    return reply.affected;
}

// A row that still has values from another query only loses this one's.
Status PgTable::withdraw(PgConnection& connection, const PgRows& rows) const {
    if (rows.empty()) return Ok{};
    const Selection key = select(true);
    const std::vector<std::string> arrays = arrays_of(rows, key.columns);
    const std::string gone =
        fmt::format("({}) AS gone WHERE {}", key.query, for_each_name(key.names, "kept.{0} = gone.{0}", " AND "));
    DECANT_TRY(connection.run(fmt::format("DELETE FROM {} AS kept USING {}{}", quoted_, gone,
                                          for_each_name(found_foreign_, " AND kept.{0} IS NULL", "")),
                              arrays));
    std::vector<std::string> values = found_former_;
    const Selection all = select(false);
    std::ranges::copy(std::span(all.names).subspan(key.names.size()), std::back_inserter(values));
    if (found_foreign_.empty() || values.empty()) return Ok{};
    DECANT_TRY(connection.run(
        fmt::format("UPDATE {} AS kept SET {} FROM {}", quoted_, for_each_name(values, "{0} = NULL", ", "), gone),
        arrays));
    return Ok{};
}

Result<uint64_t> PgTable::write(PgConnection& connection, const PgRows& rows) const {
    using enum PgRow::Kind;
    // One statement can touch a row only once, and the last word on a row is all that counts.
    const std::vector<size_t> key = select(true).columns;
    boost::unordered_flat_map<std::string, size_t> places;
    std::vector<std::pair<const PgRow*, PgRow::Kind>> last;
    uint64_t overwritten = 0;
    for (const PgRow* row : rows) {
        std::string identity;
        for (const size_t column : key) identity.append(row->cells[column].value_or("")) += '\0';
        const auto [place, is_new] = places.emplace(std::move(identity), last.size());
        if (is_new) {
            last.emplace_back(row, row->kind);
            continue;
        }
        overwritten += row->kind == first && last[place->second].second != withdrawn ? 1U : 0U;
        last[place->second] = {row, row->kind == first ? changed : row->kind};
    }
    std::map<PgRow::Kind, PgRows> by_kind;
    for (const auto& [row, kind] : last) by_kind[kind].push_back(row);

    DECANT_TRY(withdraw(connection, by_kind[withdrawn]));
    // Only an insert that gives way says how many rows were there already.
    DECANT_LET(added, insert(connection, by_kind[first], false));
    if (added < by_kind[first].size()) DECANT_TRY(insert(connection, by_kind[first], true));
    DECANT_TRY(insert(connection, by_kind[changed], true));
    return overwritten + (by_kind[first].size() - added);
}

}  // namespace decant
