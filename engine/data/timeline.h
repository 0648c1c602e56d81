// Which of several rows holds at each time, where their periods may overlap.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/data/time.h"

namespace decant {

// It includes its start, and not its end.
struct Period {
    Time since = min_time;
    Time until = max_time;

    [[nodiscard]] bool empty() const { return until <= since; }
};

class Timeline {
public:
    static constexpr size_t no_row = SIZE_MAX;
    struct Claim {
        Period period;
        size_t row;
    };

    Timeline() = default;
    // Where claims overlap, the one that stands later in the list wins.
    explicit Timeline(std::span<const Claim> claims);

    [[nodiscard]] size_t row_at(Time time) const;

private:
    struct Stretch {
        Time start;
        size_t row;
    };

    std::vector<Stretch> stretches_;
};

}  // namespace decant
