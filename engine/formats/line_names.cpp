#include "engine/formats/line_names.h"

#include <algorithm>
#include <charconv>
#include <fmt/format.h>

#include "engine/base/text.h"

namespace decant {
namespace {

constexpr bool is_control_byte(unsigned char c) {
    return c < ' ' || c == 0x7F;
}

constexpr bool separates_names(char c) {
    return c == ',' || c == ' ' || c == '=';
}

bool is_kept_by_influxdb(std::string_view name, LineName kind) {
    if (kind == LineName::measurement) return name.starts_with('#');
    return kind == LineName::key && (name == "time" || name == "_field" || name == "_measurement");
}

std::string code_of(char c) {
    return fmt::format("\\u{{{:02x}}}", static_cast<unsigned char>(c));
}

// How each backslash of a run is written. `rest` starts with the last of them.
std::string spelling_of_backslash(std::string_view rest, LineName kind) {
    if (rest.size() == 1 || is_control_byte(static_cast<unsigned char>(rest[1])) || CodedCharacter::at_start_of(rest) ||
        (rest[1] == '"' && kind != LineName::tag_value))
        return code_of('\\');
    // InfluxDB 1 would take the point, and never find it again.
    if (kind == LineName::measurement && separates_names(rest[1])) return code_of('\\');
    // Elsewhere it is an ordinary character, as in a Windows path.
    return separates_names(rest[1]) ? R"(\\)" : R"(\)";
}

}  // namespace

void append_line_name(std::string& out, std::string_view name, LineName kind) {
    if (is_kept_by_influxdb(name, kind)) {
        out += code_of(name.front());
        name.remove_prefix(1);
    }
    const auto is_odd = [](char c) {
        return c == '\\' || separates_names(c) || is_control_byte(static_cast<unsigned char>(c));
    };
    while (true) {
        const auto plain = static_cast<size_t>(std::ranges::find_if(name, is_odd) - name.begin());
        append_as_utf8(out, name.substr(0, plain));
        name.remove_prefix(plain);
        if (name.empty()) return;
        const char c = name.front();
        const size_t run = c == '\\' ? std::min(name.find_first_not_of(c), name.size()) : 1;
        if (c == '\\') {
            const std::string spelling = spelling_of_backslash(name.substr(run - 1), kind);
            for (size_t i = 0; i < run; ++i) out += spelling;
        } else if (separates_names(c)) {
            if (c != '=' || kind != LineName::measurement) out += '\\';
            out += c;
        } else {
            out += code_of(c);
        }
        name.remove_prefix(run);
    }
}

std::optional<char> CodedCharacter::at_start_of(std::string_view text) {
    if (text.size() < length || !text.starts_with(R"(\u{)") || text[length - 1] != '}') return std::nullopt;
    const std::string_view digits = text.substr(3, 2);
    unsigned code = 0;
    if (std::from_chars(digits.begin(), digits.end(), code, 16).ptr != digits.end() || code > 0x7F) return std::nullopt;
    return static_cast<char>(code);
}

}  // namespace decant
