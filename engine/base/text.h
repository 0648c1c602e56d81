// Small text helpers. Case folding is ASCII only, so it never depends on the locale.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace decant {

constexpr bool is_digit(char c) {
    return c >= '0' && c <= '9';
}
constexpr bool is_blank(char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}
constexpr char to_lower(char c) {
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c;
}

constexpr bool is_ascii_letter(char c) {
    return to_lower(c) >= 'a' && to_lower(c) <= 'z';
}
constexpr bool is_ascii(std::string_view text) {
    return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

constexpr bool same_name(std::string_view a, std::string_view b) {
    return a.size() == b.size() &&
           std::equal(a.begin(), a.end(), b.begin(), [](char x, char y) { return to_lower(x) == to_lower(y); });
}

constexpr bool is_named_among(std::string_view text, std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return same_name(text, word); });
}

// For names, which are so short that a call of memcmp costs more than the comparing.
constexpr bool same_bytes(std::string_view a, std::string_view b) {
    if (a.size() != b.size()) return false;
    for (size_t i = 0; i < a.size(); ++i)
        if (a[i] != b[i]) return false;
    return true;
}

constexpr std::string_view trim(std::string_view text) {
    while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
    return text;
}

constexpr std::string_view without_byte_order_mark(std::string_view text) {
    return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

// Orders names without regard to case, and lets a map be searched with a view.
struct NameOrder {
    using is_transparent = void;
    bool operator()(std::string_view a, std::string_view b) const {
        return std::ranges::lexicographical_compare(a, b, {}, to_lower, to_lower);
    }
};

std::string lower(std::string_view text);
std::string join(std::span<const std::string> parts, std::string_view separator = ", ");
std::vector<std::string_view> split(std::string_view text, char separator);

// 'text', cut short if it is long, for use in a message.
std::string quote(std::string_view text);

// The choice that `typed` is most likely a slip for, or empty.
std::string closest(std::string_view typed, std::span<const std::string> choices);
// "did you mean 'x'?", or else the choices.
std::string suggest(std::string_view typed, std::span<const std::string> choices);

// The length of the UTF-8 sequence that starts `text`, or 0 if there is no valid one.
size_t utf8_length(std::string_view text);
// Copies UTF-8 as it is, and reads any other byte as Windows-1252.
void append_as_utf8(std::string& out, std::string_view text);
// Replaces each `from` in `text`.
void replace_all(std::string& text, std::string_view from, std::string_view to);

}  // namespace decant
