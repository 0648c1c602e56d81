// The readings of one column that COMPRESS has left out since its last row, and the line that will stand for them.
#pragma once

#include "engine/data/batch.h"

namespace decant {

class OmittedReadings {
public:
    // The row that a line starts from.
    struct Hinge {
        Time time;
        double value;
    };

    void add(Time time, const Measurement& measurement, double period_ns);
    [[nodiscard]] double rows() const { return rows_; }
    // Gives `own`, the value that ends the line at `time`, the quality of all the readings on it.
    LineSegment end_at(Time time, Measurement& own, Hinge hinge, double period_ns, SignalKind kind);

    void persist(Archive& archive) {
        archive(1, rows_, 2, first_, 3, amount_, 4, completeness_, 5, accuracy_, 6, variance_, 7, lasting_, 8,
                sum_of_times_s_, 9, last_, 10, pauses_);
    }

private:
    // From one reading to the next.
    struct Pause {
        Time start = min_time;
        Duration length = 0;

        void persist(Archive& archive) { archive(1, start, 2, length); }
    };

    void note_pause(Time until, double period_ns);
    double keep_only_gaps(Time end, double period_ns);
    [[nodiscard]] double misplacement_s(const LineSegment& line, Time end) const;

    double rows_ = 0;
    Time first_ = min_time;
    Time last_ = min_time;
    double amount_ = 0;
    double completeness_ = 0;
    double accuracy_ = 0;
    double variance_ = 0;
    double lasting_ = 0;
    double sum_of_times_s_ = 0;  // After the first.
    std::vector<Pause> pauses_;  // Those that may be gaps, the longest first.
};

}  // namespace decant
