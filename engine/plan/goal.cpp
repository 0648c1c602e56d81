#include "engine/plan/goal.h"

#include <cmath>
#include <fmt/format.h>

#include "engine/data/value.h"

namespace decant {
namespace {

std::string bytes_text(double bytes) {
    for (const auto& [unit, size] : byte_units)
        if (bytes >= size && !unit.ends_with("iB")) return number_text(bytes / size) + std::string(unit);
    return number_text(bytes) + "B";
}

}  // namespace

std::string Limit::figure_text(double figure, int digits) const {
    if (!std::isfinite(figure)) return "unknown";
    const double shown = std::strtod(fmt::format("{:.{}g}", figure * to_seconds(per), digits).c_str(), nullptr);
    if (term.is_time()) return duration_text(std::llround(std::min(shown, to_seconds(longest_duration)) * second));
    return (term.aspect == Aspect::bytes ? bytes_text(shown) : number_text(shown)) +
           (term.is_flow() ? "/" + duration_text(per).substr(1) : "");
}

std::string Limit::text() const {
    constexpr int all_digits = 12;
    return fmt::format("{} {} {}", term.text, term.more_is_better() ? ">=" : "<=", figure_text(value, all_digits));
}

}  // namespace decant
