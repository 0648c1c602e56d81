// The straight line that leads to a value, and stands for readings that were not sent: see COMPRESS and AT SOURCE.
#pragma once

#include "engine/state/archive.h"

namespace decant {

// It needs no earlier row, so a row that is lost on its way takes only its own line with it.
struct LineSegment {
    double rows = 0;     // The readings that it stands for, with the one at its end. 0: there is no line.
    double seconds = 0;  // Its length. No reading lies at its start.
    double from = 0;     // The value at its start.

    bool operator==(const LineSegment&) const = default;
    void persist(Archive& archive) { archive(1, rows, 2, seconds, 3, from); }
};

}  // namespace decant
