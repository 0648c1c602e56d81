#include "engine/ingest/number_reader.h"

#include <fmt/format.h>

#include "engine/base/text.h"
#include "engine/data/nulls.h"

namespace decant {
namespace {

Error bad_value(std::string message) {
    return {"bad_value", std::move(message)};
}

Error unclear_mark(const Field& field, std::string_view text, std::string_view number) {
    return bad_value(fmt::format(
        "{} is {}, and its {} could mark decimals or thousands; save the numbers with no thousands separators, and "
        "with one decimal mark",
        field.name, quote(text), number.find(',') != std::string_view::npos ? "comma" : "point"));
}

bool has_value(const Column& column, size_t rows) {
    for (size_t row = 0; row < rows; ++row)
        if (!column.null_at(row)) return true;
    return false;
}

}  // namespace

std::string not_of_type(const Field& field, std::string_view text) {
    return fmt::format("{} is {}, and {} is not; if it stands for no reading, declare it with MISSING", field.name,
                       type_name(field.type), quote(text));
}

NumberReader::NumberReader(std::shared_ptr<const StreamSpec> spec)
    : spec_(std::move(spec)), has_had_value_(spec_->schema.fields.size()) {
    for (const Field& field : spec_->schema.fields) units_.push_back(plain_unit(field.unit));
}

void NumberReader::note_values(const Batch& rows) {
    for (size_t field = 0; field < has_had_value_.size(); ++field)
        if (!has_had_value_[field]) has_had_value_[field] = has_value(rows.columns[field], rows.size());
}

Result<NumberReader::Number> NumberReader::read(const InputColumn& column, std::string_view text, Comma comma,
                                                Grouping grouping, const Batch& earlier) {
    if (grouping == Grouping::none)
        if (const std::optional<Number> plain = parse(column, text, comma)) [[likely]]
            return *plain;
    if (means_missing(text)) return Number{};

    const size_t index = column.column.index;
    const Field& field = spec_->schema.fields[index];
    const std::string respelled = with_plain_signs(text);
    const WrittenNumber written = split_number(respelled);
    std::string digits(written.number);
    if (grouping != Grouping::none) std::erase_if(digits, [](char c) { return c == '.' || c == ','; });
    const std::optional<Number> number = parse(column, digits, comma);
    if (number && is_null(number->real)) return *number;
    if (grouping == Grouping::doubtful || (!parse_real(digits, comma) && parse_real(digits, Comma::decimal)))
        return unclear_mark(field, text, written.number);
    if (!number || (written.bound != WrittenNumber::Bound::none && field.type != Type::real))
        return bad_value(not_of_type(field, text));
    if (!written.unit.empty()) DECANT_TRY(check_unit(index, written, text, earlier));
    return written.bound == WrittenNumber::Bound::none ? *number : within_bound(index, number->real, written.bound);
}

std::optional<NumberReader::Number> NumberReader::parse(const InputColumn& column, std::string_view text,
                                                        Comma comma) const {
    const bool is_real = spec_->schema.fields[column.column.index].type == Type::real;
    if (is_real || !column.missing_numbers.empty()) {
        const std::optional<double> real = parse_real(text, comma);
        if (!real) return std::nullopt;
        if (is_no_reading(column, *real)) return Number{.real = std::isfinite(*real) ? reported_missing : null_real};
        if (is_real) return Number{.real = *real};
    }
    const std::optional<int64_t> integer = parse_integer(text, comma);
    if (!integer) return std::nullopt;
    return Number{.real = static_cast<double>(*integer), .integer = *integer};
}

// What is below a limit of detection lies between 0 and that limit. Any other bound leaves one side open.
NumberReader::Number NumberReader::within_bound(size_t field, double limit, WrittenNumber::Bound bound) const {
    if (bound == WrittenNumber::Bound::above || limit <= 0) return {.real = limit, .accuracy = unknown};
    const ErrorSpec& errors = spec_->errors[field];
    return {.real = limit / 2, .accuracy = std::max(limit / 2, errors.accuracy + (errors.relative_accuracy * limit))};
}

Status NumberReader::check_unit(size_t field, const WrittenNumber& written, std::string_view text,
                                const Batch& earlier) {
    const Field& declared = spec_->schema.fields[field];
    const std::string unit = plain_unit(written.unit);
    std::string& known = units_[field];
    if (known.empty()) known = spec_->units->all()[declared.name];
    if (unit == known) return Ok{};
    if (!could_be_unit(written.unit)) return bad_value(not_of_type(declared, text));
    if (known.empty()) {
        note_values(earlier);
        // After 900 and 950, 1.2 kW is on another scale.
        const bool is_sure = is_surely_unit(written.unit) && !(has_had_value_[field] && has_multiplier(unit));
        if (!is_sure && (has_had_value_[field] || !written.has_space))
            return bad_value(not_of_type(declared, text) +
                             (declared.type == Type::real ? ", and if it ends in a unit, that with UNIT" : ""));
        known = spec_->units->settle(declared.name, unit);
        if (unit == known) return Ok{};
    }
    return bad_value(fmt::format("{} is in {}, and {} is not; {}", declared.name, known, quote(text),
                                 declared.unit.empty() ? "the column's first unit holds, unless UNIT declares one"
                                                       : "convert it, or give it a column of its own"));
}

bool is_missing_marker(const InputColumn& input, std::string_view text) {
    return std::ranges::any_of(input.missing_texts,
                               [&](const std::string& own) { return same_name(own, trim(text)); }) ||
           (!input.missing_numbers.empty() &&
            std::ranges::count(input.missing_numbers, parse_real(text, Comma::decimal).value_or(null_real)) > 0);
}

}  // namespace decant
