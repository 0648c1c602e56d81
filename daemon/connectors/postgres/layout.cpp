#include "daemon/connectors/postgres/layout.h"

#include <fmt/format.h>

#include "daemon/connectors/postgres/connection.h"
#include "engine/formats/encoder.h"

namespace decant {
namespace {

// PostgreSQL has no NUL in text.
std::string without_nul(std::string_view text) {
    std::string safe(text);
    replace_all(safe, std::string_view("\0", 1), "\xEF\xBF\xBD");
    return safe;
}

// The server would cut a long name, so that `x` and `x_accuracy` became one. This keeps its start and its end.
std::string fitted_name(std::string_view written) {
    constexpr size_t most_bytes = 63;
    std::string name = without_nul(written);
    if (name.size() <= most_bytes) return name;
    const auto is_inside_character = [&](size_t at) { return (static_cast<unsigned char>(name[at]) & 0xC0U) == 0x80; };
    size_t head = 40;
    size_t tail = name.size() - 13;
    while (head > 0 && is_inside_character(head)) --head;
    while (tail < name.size() && is_inside_character(tail)) ++tail;
    return fmt::format("{}_{:08x}_{}", name.substr(0, head), crc_of(name), name.substr(tail));
}

std::string_view pg_type_of(Type type) {
    constexpr std::array<std::string_view, 5> types{"double precision", "bigint", "boolean", "text", "timestamptz"};
    return types.at(static_cast<size_t>(type));
}

std::string_view pg_type_of_quality(std::string_view name) {
    return pg_type_of(name.ends_with(value_part_suffixes.back()) ? Type::text : Type::real);
}

void add_to_object(std::string& object, const RowMember& member) {
    object.pop_back();
    if (object.size() > 1) object += ',';
    append_json_string(object, without_nul(member.name));
    object += ':';
    if (member.kind == RowMember::Kind::text)
        append_json_string(object, without_nul(member.value));
    else
        object += member.value;
    object += '}';
}

}  // namespace

std::optional<PgTableName> PgTableName::parse(std::string_view text) {
    std::vector<std::string> parts(1);
    bool in_quotes = false;
    for (size_t i = 0; i < text.size(); ++i) {
        if (in_quotes && text.substr(i).starts_with("\"\""))
            parts.back() += text[i++];
        else if (text[i] == '"')
            in_quotes = !in_quotes;
        else if (text[i] == '.' && !in_quotes)
            parts.emplace_back();
        else
            parts.back() += text[i];
    }
    if (in_quotes || parts.size() > 2 || std::ranges::any_of(parts, &std::string::empty)) return std::nullopt;
    return PgTableName{parts.size() == 2 ? parts.front() : "", parts.back()};
}

PgTableName PgTableName::for_query(const std::string& query) const {
    std::string own = name;
    replace_all(own, "{query}", query);
    return {without_nul(schema), fitted_name(own)};
}

PgTableName PgTableName::beside(std::string_view purpose) const {
    return {schema, fitted_name(fmt::format("{}_{:08x}", name, crc_of(purpose)))};
}

std::string PgTableName::quoted() const {
    return (schema.empty() ? "" : pg_identifier(schema) + '.') + pg_identifier(name);
}

bool PgColumn::fits(std::string_view found_type, bool is_users) const {
    const bool is_whole = is_named_among(found_type, {"smallint", "integer", "bigint"});
    const bool is_real = is_named_among(found_type, {"real", "double precision", "numeric"});
    const bool is_time = found_type.starts_with("timestamp");
    const bool is_boolean = found_type == "boolean";
    if (role != Role::field || (!is_whole && !is_real && !is_time && !is_boolean)) return true;
    if (type == pg_type_of(Type::real)) return is_real;
    if (type == pg_type_of(Type::integer)) return is_whole || is_real || (is_boolean && is_users);
    if (type == pg_type_of(Type::boolean)) return is_boolean;
    return type == pg_type_of(Type::time) ? is_time : is_users;
}

PgLayout::PgLayout(const QueryShape& shape)
    : taken_names_{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"},  // Every table has these.
      time_column_(shape.keys.size()),
      is_marked_(shape.is_marked) {
    using enum PgColumn::Role;
    for (const std::string& name : shape.keys) {
        if (name == other_tags) tags_column_ = columns_.size();
        add(name, name == other_tags ? "jsonb" : "text", key);
    }
    add(shape.time, pg_type_of(Type::time), time);
    columns_.push_back({"", "smallint", nanoseconds});
    for (const ShapeField& own : shape.fields) {
        if (own.name == other_fields) fields_column_ = columns_.size();
        add(own.name, own.name == other_fields ? "jsonb" : pg_type_of(own.type), field);
    }
    for (const std::string& name : shape.quality) add(name, pg_type_of_quality(name), quality);
    for (const ShapeField& own : shape.fields) {
        if (!own.is_measured || shape.quality.empty()) continue;
        for (const std::string_view suffix : value_part_suffixes)
            add(own.name + std::string(suffix), pg_type_of_quality(suffix), rare);
    }
    if (!shape.quality.empty()) add(std::string(row_part_names.back()), pg_type_of(Type::real), rare);
    // It is named last, so that it gives way to a column of the query.
    std::string name = shape.time + "_ns";
    while (taken_names_.contains(fitted_name(name))) name += '_';
    columns_[nanoseconds_column()].name = fitted_name(name);
}

void PgLayout::add(const std::string& name, std::string_view type, PgColumn::Role role) {
    if (!by_member_.emplace(name, columns_.size()).second) return;
    std::string unique = name;
    while (!taken_names_.insert(fitted_name(unique)).second) unique += '_';
    columns_.push_back({fitted_name(unique), type, role});
}

PgRow PgLayout::read(std::span<const RowMember> members, std::span<const RowMember* const> kept_tags) const {
    PgRow row;
    row.cells.resize(columns_.size());
    std::string tags = "{}";
    std::string fields = "{}";
    for (const RowMember& member : members) {
        if (!kept_tags.empty() && kept_tags.front() == &member) {
            add_to_object(tags, member);
            kept_tags = kept_tags.subspan(1);
        } else if (const auto column = by_member_.find(member.name); column != by_member_.end()) {
            if (member.kind != RowMember::Kind::null) row.cells[column->second] = without_nul(member.value);
        } else if (is_marked_ && member.name == "withdrawn") {
            row.kind = member.value == "true" ? PgRow::Kind::withdrawn : PgRow::Kind::changed;
        } else if (!is_marked_ || member.name != "revision") {
            add_to_object(fields, member);
        }
    }
    if (tags_column_) row.cells[*tags_column_] = std::move(tags);
    if (fields_column_) row.cells[*fields_column_] = std::move(fields);
    split_time(row);
    return row;
}

// The server would round, and so might move a row into the next window.
void PgLayout::split_time(PgRow& row) const {
    constexpr size_t kept_digits = 6;
    std::string time = row.cells[time_column_].value_or("");
    std::string rest = "0";
    if (const size_t point = time.find('.'); point != std::string::npos && time.size() > point + kept_digits + 2) {
        const size_t cut = point + 1 + kept_digits;
        rest = time.substr(cut, time.size() - 1 - cut);
        rest.resize(3, '0');
        time.erase(cut, time.size() - 1 - cut);
    }
    // One instant has one spelling, since rows are told apart by it.
    while (time.find('.') != std::string::npos && (time.ends_with("0Z") || time.ends_with(".Z")))
        time.erase(time.size() - 2, 1);
    row.cells[time_column_] = std::move(time);
    row.cells[nanoseconds_column()] = std::move(rest);
}

}  // namespace decant
