#include "daemon/cli/cause_summary.h"

#include <fmt/format.h>

#include "daemon/runtime/health_board.h"
#include "engine/base/printable.h"

namespace decant {
namespace {

std::string tally_text(const CauseTally& tally) {
    std::vector<std::string> parts;
    for (const auto& [cause, count] : tally.occurred()) parts.push_back(fmt::format("{} {}", count, cause));
    return join(parts);
}

std::string worst_sensors(const CauseCounts& counts, const std::string& column) {
    constexpr size_t most_listed = 3;
    std::vector<std::pair<std::string_view, const CauseTally*>> sensors;
    for (const std::string_view key : counts.keys())
        for (const CauseCounts::OfColumn& its : counts.columns_of(key))
            if (!key.empty() && its.column == column && its.tally.total() > 0) sensors.emplace_back(key, &its.tally);
    std::ranges::stable_sort(sensors, std::greater{}, [](const auto& sensor) { return sensor.second->total(); });
    std::string lines;
    for (const auto& [key, tally] : std::span(sensors).first(std::min(sensors.size(), most_listed)))
        lines += fmt::format("    sensor {}: {}\n", printable(sensor_name(key)), tally_text(*tally));
    if (sensors.size() > most_listed) lines += fmt::format("    and {} more\n", sensors.size() - most_listed);
    return lines;
}

}  // namespace

std::string cause_summary(const CauseCounts& counts) {
    std::string lines;
    for (const auto& [column, tally] : counts.totals())
        if (tally.total() > 0)
            lines += fmt::format("  causes in {}: {}\n{}", printable(column), tally_text(tally),
                                 worst_sensors(counts, column));
    return lines;
}

}  // namespace decant
