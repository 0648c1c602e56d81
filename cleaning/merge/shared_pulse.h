// A pulse that most of a group saw at once is signal, though each sensor alone took it for a spike.
#pragma once

#include <span>

#include "engine/base/limits.h"
#include "engine/data/column.h"

namespace decant {

// `rows` has one row for each member. Returns those whose spike the others confirm.
inline std::vector<uint32_t> confirmed_spikes(const Column& column, std::span<const uint32_t> rows) {
    constexpr double least_share = 0.7;  // So that two of three may spike together by chance.
    constexpr double likeness = 3;       // The ratio of two heights that are the same pulse.
    const auto height_at = [&](uint32_t row) { return column.quality.mended[row] - column.reals[row]; };
    const auto is_spike = [&](uint32_t row) {
        return column.quality.cause[row] == Cause::spike && std::isfinite(height_at(row));
    };
    // A large group is asked by sample, so that the work grows no faster than the group.
    const auto asked = rows.first(std::min(rows.size(), limits::neighbours));
    const double enough = std::max(2.0, least_share * static_cast<double>(asked.size()));
    std::vector<uint32_t> confirmed;
    for (const uint32_t row : rows) {
        if (!is_spike(row)) continue;
        const auto saw_it = [&](uint32_t other) {
            if (!is_spike(other)) return column.quality.cause[other] == Cause::doubtful;
            const double ratio = height_at(other) / height_at(row);
            return ratio < likeness && ratio > 1 / likeness;
        };
        if (static_cast<double>(std::ranges::count_if(asked, saw_it)) >= enough) confirmed.push_back(row);
    }
    return confirmed;
}

}  // namespace decant
