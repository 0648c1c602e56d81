#include "engine/ingest/others.h"

#include <cmath>
#include <simdjson.h>
#include <utility>

#include "engine/base/text.h"
#include "engine/data/value.h"
#include "engine/ingest/scalars.h"

namespace decant {
namespace {

void append_escaped(std::string& out, std::string_view text, std::string_view special) {
    for (const char c : text) {
        if (c == '\\' || special.find(c) != std::string_view::npos) out += '\\';
        out += c;
    }
}

// Returns the unescaped text before `stop`, and consumes both.
std::string take_until(std::string_view& rest, char stop) {
    std::string text;
    while (!rest.empty()) {
        const char c = rest.front();
        rest.remove_prefix(1);
        if (c == stop) break;
        const bool escapes = c == '\\' && !rest.empty();
        text += escapes ? rest.front() : c;
        rest.remove_prefix(escapes ? 1 : 0);
    }
    return text;
}

bool is_json(const std::string& text) {
    simdjson::dom::parser parser;
    return parser.parse(text).error() == simdjson::SUCCESS && text.find_first_of("\r\n") == std::string::npos;
}

// An integer of line protocol, without its mark.
std::string_view marked_integer(std::string_view value) {
    if (!value.ends_with('i') && !value.ends_with('u')) return {};
    value.remove_suffix(1);
    const std::string_view digits = value.substr(value.starts_with('-') ? 1 : 0);
    return !digits.empty() && std::ranges::all_of(digits, is_digit) ? value : std::string_view();
}

bool is_boolean_word(std::string_view value) {
    return std::ranges::count(std::array{"t", "T", "true", "True", "TRUE", "f", "F", "false", "False", "FALSE"},
                              value) > 0;
}

bool is_bare(std::string_view value) {
    return value == "null" || is_boolean_word(value) || !marked_integer(value).empty() ||
           std::isfinite(parse_plain_real(value));
}

}  // namespace

void Others::add(std::string_view name, std::string_view value, Spelling spelling) {
    if (name.empty()) return;
    std::string& out = spelling == Spelling::tag ? tags_.emplace_back() : fields_;
    if (!out.empty()) out += ',';
    append_escaped(out, name, ",=");
    out += spelling == Spelling::json ? "=j" : "=";
    const bool is_quoted = spelling == Spelling::json || spelling == Spelling::text;
    if (is_quoted) out += '"';
    append_escaped(out, value, is_quoted ? "\"" : ",\"");
    if (is_quoted) out += '"';
}

void Others::drop_fields(bool (*has_name)(std::string_view)) {
    for (const Other& field : read_others(std::exchange(fields_, {})))
        if (!has_name(field.name)) add(field.name, field.value, field.spelling);
}

std::string_view Others::tags() {
    std::ranges::sort(tags_);
    return joined_tags_ = join(tags_, ",");
}

std::vector<Other> read_others(std::string_view column) {
    std::vector<Other> others;
    while (!column.empty()) {
        Other& other = others.emplace_back(Other{take_until(column, '='), "", Spelling::text});
        const bool claims_json = column.starts_with("j\"");
        const bool is_quoted = claims_json || column.starts_with('"');
        if (is_quoted) column.remove_prefix(claims_json ? 2 : 1);
        other.value = take_until(column, is_quoted ? '"' : ',');
        if (is_quoted) take_until(column, ',');
        if (claims_json && is_json(other.value)) other.spelling = Spelling::json;
        if (!is_quoted && is_bare(other.value)) other.spelling = Spelling::bare;
        if (other.name.empty()) others.pop_back();
    }
    return others;
}

std::string bare_in_json(std::string_view value) {
    if (value == "null") return {};
    if (is_boolean_word(value)) return to_lower(value.front()) == 't' ? "true" : "false";
    const std::string number(marked_integer(value).empty() ? value : marked_integer(value));
    const std::string shortest = number_text(parse_plain_real(number));
    return number == shortest || is_json(number) ? number : shortest;
}

}  // namespace decant
