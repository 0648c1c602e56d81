// The straight line that leads to a value, and stands for readings that were not sent: see COMPRESS and AT SOURCE.
#pragma once

#include <string>
#include <vector>

#include "engine/data/signal_kind.h"
#include "engine/state/archive.h"

namespace decant {

// Time on a line that has no reading: after `from`, up to `to`. Both are seconds from the line's start.
struct LineGap {
    double from = 0;
    double to = 0;

    bool operator==(const LineGap&) const = default;
    void persist(Archive& archive) { archive(1, from, 2, to); }
};

// It needs no earlier row, so a row that is lost on its way takes only its own line with it.
struct LineSegment {
    double rows = 0;              // The readings that it stands for, with the one at its end. 0: there is no line.
    double seconds = 0;           // Its length. No reading lies at its start.
    double from = 0;              // The value at its start.
    std::vector<LineGap> gaps{};  // The longest, in order of time.

    // The readings that this period calls for, if that is more than it has.
    [[nodiscard]] double slots(double period_ns) const;
    // The value so long before its end, where it is `last`.
    [[nodiscard]] double value_before(double last, double before_ns, SignalKind kind) const;
    // Their readings have the same times.
    [[nodiscard]] bool lies_with(const LineSegment& other) const {
        return rows == other.rows && seconds == other.seconds && gaps == other.gaps;
    }
    // Does it stand for the readings so long before its end?
    [[nodiscard]] bool covers(double before_s) const;
    // Its gaps as `x_linegaps` has them, such as "20..50 70..80".
    [[nodiscard]] std::string gaps_text() const;

    bool operator==(const LineSegment&) const = default;
    void persist(Archive& archive) { archive(1, rows, 2, seconds, 3, from, 4, gaps); }
};

// Where the readings of a line lie: evenly, in all of it but its gaps.
class LinePlaces {
public:
    // The line must outlive it, and have more than one reading.
    LinePlaces(const LineSegment& line, double period_ns);

    // The nanoseconds from a reading to the line's end. The first reading is number 1.
    [[nodiscard]] double before_end(int64_t number) const;
    // The length of one reading's slot.
    [[nodiscard]] double step_ns() const { return step_ns_; }

private:
    const LineSegment& line_;
    double slots_;  // Outside the gaps.
    double step_ns_;
};

}  // namespace decant
