#include "lang/lexis.h"

#include <utility>

#include "engine/base/text.h"

namespace decant {
namespace {

bool is_letter(char c) {
    return (to_lower(c) >= 'a' && to_lower(c) <= 'z') || c == '_';
}

size_t skip_digits(std::string_view text, size_t at) {
    while (at < text.size() && is_digit(text[at])) ++at;
    return at;
}

// Letters beyond ASCII count, but not typographic quotes, dashes and spaces, which come from pasting.
size_t letter_length(std::string_view text) {
    if (text.empty() || text.starts_with("\xE2\x80") || text.starts_with("\xC2\xA0")) return 0;
    if (static_cast<unsigned char>(text[0]) >= 0x80) return utf8_length(text);
    return is_letter(text[0]) ? 1 : 0;
}

std::string in_quotes(std::string_view text, char quote) {
    std::string quoted;
    for (const std::string_view piece : split(text, quote)) quoted.append(1, quote).append(piece).push_back(quote);
    return quoted;
}

}  // namespace

size_t gap_length(std::string_view text) {
    size_t at = text.size() - without_byte_order_mark(text).size();
    while (at < text.size()) {
        if (text.substr(at).starts_with("--"))
            at = std::min(text.find_first_of("\r\n", at), text.size());
        else if (is_blank(text[at]))
            ++at;
        else
            break;
    }
    return at;
}

size_t word_length(std::string_view text) {
    size_t at = letter_length(text);
    while (at > 0 && at < text.size()) {
        const bool inner_dot = text[at] == '.' && letter_length(text.substr(at + 1)) > 0;
        const size_t step = is_digit(text[at]) || inner_dot ? 1 : letter_length(text.substr(at));
        if (step == 0) break;
        at += step;
    }
    return at;
}

size_t number_length(std::string_view text) {
    size_t at = skip_digits(text, 0);
    if (text.substr(at).starts_with('.')) at = skip_digits(text, at + 1);
    if (at == 0 || text.substr(0, at) == ".") return 0;
    if (at + 1 < text.size() && to_lower(text[at]) == 'e') {
        const size_t digits = at + (text[at + 1] == '-' || text[at + 1] == '+' ? 2 : 1);
        if (skip_digits(text, digits) > digits) at = skip_digits(text, digits);
    }
    return letter_length(text.substr(at)) > 0 ? 0 : at;
}

size_t duration_length(std::string_view text) {
    if (text.empty() || !is_digit(text[0]) || number_length(text) > 0) return 0;
    const auto* end = std::ranges::find_if_not(text, [](char c) { return is_digit(c) || is_letter(c) || c == '.'; });
    return static_cast<size_t>(end - text.begin());
}

size_t quoted_length(std::string_view text, char quote) {
    size_t at = 0;
    while (text.substr(at).starts_with(quote)) {
        const size_t closing = text.find(quote, at + 1);
        if (closing == std::string_view::npos) return 0;
        at = closing + 1;
    }
    return at;
}

std::string unquote(std::string_view token) {
    std::string text;
    for (size_t at = 1; at + 1 < token.size(); at += token[at] == token[0] ? 2U : 1U) text += token[at];
    return text;
}

std::string string_literal(std::string_view text) {
    return in_quotes(text, '\'');
}

std::string quoted_name(std::string_view name) {
    return in_quotes(name, '"');
}

std::string since_clause(std::string_view since) {
    if (since.empty()) return {};
    return " SINCE " + (duration_length(since) == since.size() ? std::string(since) : string_literal(since));
}

std::string normal_form(std::string_view text) {
    std::string form;
    while (!text.empty()) {
        const size_t gap = gap_length(text);
        const size_t length =
            gap > 0 ? gap : std::max({quoted_length(text, '\''), quoted_length(text, '"'), size_t{1}});
        form += gap > 0 ? " " : text.substr(0, length);
        text.remove_prefix(length);
    }
    return std::string(trim(form));
}

size_t StatementSplitter::scan(std::string_view piece) {
    for (size_t at = 0; at < piece.size(); ++at) {
        const char c = piece[at];
        const bool second_dash = std::exchange(after_dash_, c == '-' && inside_ == 0) && c == '-';
        if (inside_ != 0) {
            if (c == inside_ || (inside_ == '\n' && c == '\r')) inside_ = 0;
        } else if (c == '\'' || c == '"') {
            inside_ = c;
        } else if (second_dash) {
            inside_ = '\n';
        } else if (c == ';') {
            return at + 1;
        }
    }
    return 0;
}

}  // namespace decant
