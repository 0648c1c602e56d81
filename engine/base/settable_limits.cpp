#include "engine/base/settable_limits.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <fmt/format.h>

#include "engine/base/collect.h"
#include "engine/base/limits.h"
#include "engine/base/text.h"

namespace decant {
namespace {

struct Settable {
    std::string_view name;
    size_t* value;
    size_t least;
    size_t most;
};

constexpr size_t kilobyte = 1'024;
constexpr size_t gigabyte = kilobyte * kilobyte * kilobyte;

// The least must do for the daemon's own streams, and the deepest nesting must fit the stack.
const std::array<Settable, 12> settable{{
    {"line_bytes", &limits::line_bytes, kilobyte, gigabyte},
    {"sensors", &limits::sensors, 16, 100'000'000},
    {"statement_bytes", &limits::statement_bytes, kilobyte, gigabyte},
    {"nesting", &limits::nesting, 8, 64},
    {"objects", &limits::objects, 1, 100'000},
    {"query_bytes", &limits::query_bytes, kilobyte* kilobyte, kilobyte* gigabyte},
    {"reading_micros", &limits::reading_micros, 1, 1'000'000'000},
    {"open_panes", &limits::open_panes, 16, 1'000'000'000},
    {"stored_rows", &limits::stored_rows, 16, 1'000'000'000},
    {"exact_values", &limits::exact_values, 1, 1'000'000'000},
    {"connections", &limits::connections, 2, 1'000'000},
    {"history_bytes", &limits::history_bytes, kilobyte* kilobyte, 16 * kilobyte* gigabyte},
}};

}  // namespace

Result<size_t> parse_size(std::string_view text) {
    uint32_t count = 0;
    const auto [end, fault] = std::from_chars(text.begin(), text.end(), count);
    const std::string_view unit = trim({end, text.end()});
    size_t bytes = count;
    for (const std::string_view known : {"", "KB", "MB", "GB"}) {
        if (fault == std::errc{} && same_name(unit, known)) return bytes;
        bytes *= kilobyte;
    }
    return Error{"bad_number", quote(text) + " is not a size", "write one like 5000 or 64MB"};
}

Result<size_t> parse_limit(const std::string& name, std::string_view value) {
    const auto* const limit = std::ranges::find(settable, name, &Settable::name);
    if (limit == settable.end()) {
        const auto names = collect(settable, [](const Settable& known) { return std::string(known.name); });
        return Error{"bad_option", "no limit " + quote(name) + " can be set", suggest(name, names)};
    }
    DECANT_LET(size, parse_size(value));
    if (size >= limit->least && size <= limit->most) return size;
    return Error{"bad_number", fmt::format("{} is from {} to {}", name, limit->least, limit->most)};
}

std::string limit_reached(std::string_view name) {
    return fmt::format("the limit {}, {}, is reached; raise it under `limits` in the config, or with --limit", name,
                       *std::ranges::find(settable, name, &Settable::name)->value);
}

void set_limits(const LimitValues& values) {
    for (const auto& [name, value] : values) *std::ranges::find(settable, name, &Settable::name)->value = value;
}

}  // namespace decant
