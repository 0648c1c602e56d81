#include "engine/data/schema.h"

#include "engine/base/collect.h"
#include "engine/base/limits.h"
#include "engine/base/text.h"

namespace decant {

size_t QualityWindow::rows(std::span<const double> values) const {
    constexpr size_t usual = 20;
    size_t most = is_set() ? fixed : usual;
    for (const size_t parameter : parameters) most = std::max(most, static_cast<size_t>(values[parameter]));
    return most;
}

void QualityWindow::widen(const QualityWindow& other) {
    fixed = std::max(fixed, other.fixed);
    for (const size_t parameter : other.parameters)
        if (std::ranges::count(parameters, parameter) == 0) parameters.push_back(parameter);
}

bool is_valid_unit(std::string_view unit) {
    const auto is_control = [](char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7F'; };
    return !unit.empty() && unit.size() <= longest_unit && std::ranges::none_of(unit, is_control);
}

Schema Schema::with_windows(std::span<const double> parameters) const {
    Schema schema = *this;
    for (Field& field : schema.fields)
        if (field.quality_window.is_set()) field.quality_window = {field.quality_window.rows(parameters)};
    return schema;
}

double Schema::values_per_row(std::span<const double> parameters) const {
    auto values = static_cast<double>(1 + keys.size() + fields.size());
    for (const Field& field : fields)
        if (field.measured) values += 4 / static_cast<double>(field.quality_window.rows(parameters));
    return values;
}

std::optional<ColumnRef> Schema::find(std::string_view name) const {
    if (same_name(name, time)) return ColumnRef{ColumnRef::Kind::time};
    for (size_t i = 0; i < keys.size(); ++i)
        if (same_name(name, keys[i])) return ColumnRef{ColumnRef::Kind::key, i};
    for (size_t i = 0; i < fields.size(); ++i)
        if (same_name(name, fields[i].name)) return ColumnRef{ColumnRef::Kind::field, i};
    return std::nullopt;
}

const std::string& Schema::name_of(ColumnRef column) const {
    if (column.kind == ColumnRef::Kind::time) return time;
    return column.kind == ColumnRef::Kind::key ? keys[column.index] : fields[column.index].name;
}

std::vector<std::string> Schema::names() const {
    std::vector<std::string> all{time};
    all.insert(all.end(), keys.begin(), keys.end());
    for (const Field& field : fields) all.push_back(field.name);
    return all;
}

std::vector<ValuePart> Schema::parts_of(const Field& field) const {
    if (!field.measured) return {};
    std::vector parts{ValuePart::accuracy, ValuePart::confidence, ValuePart::completeness, ValuePart::amount};
    if (field.correlated) parts.push_back(ValuePart::overlap);
    if (field.biased) parts.push_back(ValuePart::lasting);
    if (sampled) parts.push_back(ValuePart::weight);
    if (field.lined)
        parts.insert(parts.end(),
                     {ValuePart::line_rows, ValuePart::line_span, ValuePart::line_from, ValuePart::line_gaps});
    return parts;
}

std::vector<RowPart> Schema::row_parts() const {
    if (!sampled) return {RowPart::timeliness};
    return {RowPart::timeliness, RowPart::weight, RowPart::slots, RowPart::span, RowPart::centre};
}

std::vector<std::string> Schema::names_with_quality() const {
    std::vector<std::string> all{time};
    all.insert(all.end(), keys.begin(), keys.end());
    for (const Field& field : fields) {
        all.push_back(field.name);
        for (const ValuePart part : parts_of(field))
            all.push_back(field.name + std::string(value_part_suffixes.at(static_cast<size_t>(part))));
    }
    for (const RowPart part : row_parts()) all.emplace_back(row_part_names.at(static_cast<size_t>(part)));
    return all;
}

void Schema::find_verdicts() {
    for (const auto& [suffix, type, sound] :
         {std::tuple("_flag", Type::integer, 1), std::tuple("_repaired", Type::boolean, 0)}) {
        for (const Field& judged : fields) {
            const auto verdict = find(judged.name + suffix);
            if (!verdict || verdict->kind != ColumnRef::Kind::field || fields[verdict->index].type != type) continue;
            fields[verdict->index].is_verdict = true;
            fields[verdict->index].sound = sound;
        }
    }
}

uint32_t Schema::fingerprint() const {
    return fingerprint_of(keys.size(), collect(fields, &Field::type));
}

Status Schema::validate() const {
    if (keys.size() + fields.size() >= limits::columns)
        return Error{"limit", "more than " + std::to_string(limits::columns) + " columns"};
    std::set<std::string, NameOrder> seen;
    for (const std::string& name : names())
        if (!seen.insert(name).second)
            return Error{"duplicate_column", "two columns are named " + quote(name), "rename one"};
    seen.clear();
    for (const std::string& name : names_with_quality())
        if (!seen.insert(name).second)
            return Error{"duplicate_column", "the name " + quote(name) + " is taken by a quality column",
                         "rename the column; FROM 'name' still finds it in the input"};
    return Ok{};
}

}  // namespace decant
