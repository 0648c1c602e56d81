#include "engine/base/printable.h"

#include <boost/locale/utf.hpp>
#include <fmt/format.h>

#include "engine/base/text.h"

namespace decant {
namespace {

// C0, DEL and C1; Unicode's separators of lines and paragraphs; and its Bidi_Control characters.
constexpr bool is_display_control(uint32_t code) {
    return code < 0x20 || (code >= 0x7F && code <= 0x9F) || code == 0x61C || code == 0x200E || code == 0x200F ||
           (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

std::string with_controls_escaped(std::string_view text, bool keeps_layout) {
    std::string valid;
    append_as_utf8(valid, text);
    std::string shown;
    for (auto next = valid.cbegin(); next != valid.cend();) {
        const auto start = next;
        const uint32_t code = boost::locale::utf::utf_traits<char>::decode_valid(next);
        const bool is_layout = code == '\n' || code == '\t';
        if (!is_display_control(code) || (is_layout && keeps_layout))
            shown.append(start, next);
        else if (is_layout)
            shown += code == '\n' ? "\\n" : "\\t";
        else
            shown += fmt::format("\\u{:04x}", code);
    }
    return shown;
}

}  // namespace

std::string printable(std::string_view text) {
    return with_controls_escaped(text, false);
}

std::string printable_lines(std::string_view text) {
    return with_controls_escaped(text, true);
}

}  // namespace decant
