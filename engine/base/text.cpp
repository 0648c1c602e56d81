#include "engine/base/text.h"

#include <array>
#include <boost/locale/utf.hpp>
#include <numeric>

namespace decant {
namespace {

using Utf8 = boost::locale::utf::utf_traits<char>;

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

// Windows-1252 is Latin-1, but for letters and signs in place of most control characters from 0x80 on.
char32_t from_windows_1252(unsigned char byte) {
    static constexpr std::array<char16_t, 32> from_0x80{0x20AC, 0x0081, 0x201A, 0x0192, 0x201E, 0x2026, 0x2020, 0x2021,
                                                        0x02C6, 0x2030, 0x0160, 0x2039, 0x0152, 0x008D, 0x017D, 0x008F,
                                                        0x0090, 0x2018, 0x2019, 0x201C, 0x201D, 0x2022, 0x2013, 0x2014,
                                                        0x02DC, 0x2122, 0x0161, 0x203A, 0x0153, 0x009D, 0x017E, 0x0178};
    return byte >= 0x80 && byte < 0xA0 ? from_0x80.at(byte - 0x80U) : byte;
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

void replace_all(std::string& text, std::string_view from, std::string_view to) {
    size_t place = text.find(from);
    if (place == std::string::npos) return;
    std::string replaced;
    size_t done = 0;
    for (; place != std::string::npos; place = text.find(from, done)) {
        replaced.append(text, done, place - done).append(to);
        done = place + from.size();
    }
    text = replaced.append(text, done);
}

size_t utf8_length(std::string_view text) {
    const char* end = text.begin();
    return boost::locale::utf::is_valid_codepoint(Utf8::decode(end, text.end()))
               ? static_cast<size_t>(end - text.begin())
               : 0;
}

void append_as_utf8(std::string& out, std::string_view text) {
    if (is_ascii(text)) {
        out += text;
        return;
    }
    while (!text.empty()) {
        const size_t length = utf8_length(text);
        out += text.substr(0, length);
        if (length == 0)
            Utf8::encode(from_windows_1252(static_cast<unsigned char>(text.front())), std::back_inserter(out));
        text.remove_prefix(std::max<size_t>(length, 1));
    }
}

}  // namespace decant
