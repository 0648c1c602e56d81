#include "engine/base/text.h"

#include <numeric>

namespace decant {
namespace {

constexpr size_t longest_quote = 60;
constexpr size_t most_listed_choices = 24;

// Swapping two neighbours is one edit, because it is the most common slip.
size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<size_t> before(b.size() + 1);
    std::vector<size_t> above(b.size() + 1);
    std::vector<size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (size_t i = 1; i <= a.size(); ++i) {
        before.swap(above);
        above.swap(row);
        row[0] = i;
        for (size_t j = 1; j <= b.size(); ++j) {
            row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = std::min(row[j], before[j - 2] + 1);
        }
    }
    return row.back();
}

}  // namespace

std::string lower(std::string_view text) {
    std::string lowered(text);
    std::ranges::transform(lowered, lowered.begin(), to_lower);
    return lowered;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
    std::string joined;
    for (size_t i = 0; i < parts.size(); ++i) joined.append(i > 0 ? separator : "").append(parts[i]);
    return joined;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
        parts.push_back(text.substr(0, end));
        text.remove_prefix(end + 1);
    }
    parts.push_back(text);
    return parts;
}

std::string quote(std::string_view text) {
    return "'" + std::string(text.substr(0, longest_quote)) + (text.size() > longest_quote ? "...'" : "'");
}

std::string closest(std::string_view typed, std::span<const std::string> choices) {
    if (typed.size() > longest_quote) return {};
    std::string best;
    size_t best_distance = (typed.size() / 3) + 1;
    for (const std::string& choice : choices) {
        const size_t distance = edit_distance(lower(typed), lower(choice));
        if (distance >= best_distance) continue;
        best = choice;
        best_distance = distance;
    }
    return best;
}

std::string suggest(std::string_view typed, std::span<const std::string> choices) {
    if (const std::string best = closest(typed, choices); !best.empty()) return "did you mean " + quote(best) + "?";
    if (choices.empty()) return {};
    const size_t listed = std::min(choices.size(), most_listed_choices);
    return "choose from " + join(choices.first(listed)) + (listed < choices.size() ? ", ..." : "");
}

size_t utf8_length(std::string_view text) {
    const auto byte = [&](size_t i) { return static_cast<unsigned char>(text[i]); };
    const unsigned lead = byte(0);
    if (lead < 0x80) return 1;
    if (lead < 0xC2 || lead > 0xF4) return 0;
    const size_t length = 2 + static_cast<size_t>(lead >= 0xE0) + static_cast<size_t>(lead >= 0xF0);
    if (text.size() < length) return 0;
    for (size_t i = 1; i < length; ++i)
        if ((byte(i) & 0xC0U) != 0x80) return 0;
    const bool overlong = (lead == 0xE0 && byte(1) < 0xA0) || (lead == 0xF0 && byte(1) < 0x90);
    const bool no_character = (lead == 0xED && byte(1) > 0x9F) || (lead == 0xF4 && byte(1) > 0x8F);
    return overlong || no_character ? 0 : length;
}

void append_as_utf8(std::string& out, std::string_view text) {
    if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) {
        out += text;
        return;
    }
    while (!text.empty()) {
        const size_t length = utf8_length(text);
        if (length > 0) {
            out += text.substr(0, length);
        } else {
            const auto code = static_cast<unsigned char>(text.front());
            out += static_cast<char>(0xC0U | (code >> 6U));
            out += static_cast<char>(0x80U | (code & 0x3FU));
        }
        text.remove_prefix(std::max<size_t>(length, 1));
    }
}

}  // namespace decant
