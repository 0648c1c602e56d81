#include "lang/diagnostic.h"

#include <fmt/format.h>

#include "engine/base/text.h"

namespace decant {
namespace {

constexpr size_t context_bytes = 100;

bool starts_character(char byte) {
    return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80;
}

size_t characters(std::string_view text) {
    return static_cast<size_t>(std::ranges::count_if(text, starts_character));
}

}  // namespace

std::string Diagnostic::text(std::string_view file) const {
    std::string place(file);
    if (line > 0) place += fmt::format("{}{}:{}", file.empty() ? "line " : ":", line, column);
    return fmt::format("{}{}error: {} [{}]\n{}{}", place, place.empty() ? "" : ": ", message, code, excerpt,
                       excerpt.empty() ? "" : "\n");
}

Diagnostic diagnose(const Error& error, std::string_view source) {
    Diagnostic diagnostic{error.code, error.text()};
    if (error.span.offset > source.size()) return diagnostic;
    std::string_view before = source.substr(0, error.span.offset);
    diagnostic.line = 1 + static_cast<size_t>(std::ranges::count(before, '\n'));
    before = without_byte_order_mark(before.substr(before.find_last_of("\r\n") + 1));
    diagnostic.column = 1 + characters(before);

    if (before.size() > context_bytes) before.remove_prefix(before.size() - context_bytes);
    while (!before.empty() && !starts_character(before.front())) before.remove_prefix(1);
    std::string_view after = source.substr(error.span.offset, context_bytes);
    after = after.substr(0, after.find_first_of("\r\n"));

    std::string line = std::string(before).append(after);
    std::ranges::replace_if(line, [](unsigned char c) { return c < ' '; }, ' ');
    const size_t marked = std::max<size_t>(characters(after.substr(0, error.span.length)), 1);
    diagnostic.excerpt = line + '\n' + std::string(characters(before), ' ') + '^' + std::string(marked - 1, '~');
    return diagnostic;
}

}  // namespace decant
