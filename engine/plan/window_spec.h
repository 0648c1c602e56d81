// What OVER says.
#pragma once

#include <string>

#include "engine/data/zone.h"
#include "engine/plan/parameters.h"

namespace decant {

struct WindowSpec {
    // In fingerprints: add to the end only.
    enum class Kind : uint8_t {
        duration,
        local,   // A duration on the wall clock of `zone`.
        months,  // Calendar months in `zone`.
        rows,
        instant,  // Each timestamp is a window of its own.
    };

    Kind kind = Kind::instant;
    Quantity size{.largest = 1};
    int64_t hop = 0;  // 0: tumbling.
    Zone zone{};

    // The most time that one window covers; 0 if that is not known.
    [[nodiscard]] Duration longest() const;
    [[nodiscard]] std::string text() const;
    [[nodiscard]] uint32_t fingerprint() const;
};

}  // namespace decant
