// Learns how far off a fill would have been on one sensor's own past, for gaps of 1, 2, 4, ... readings. It hides
// readings, and predicts each by the straight line between two others, and by holding the one before.
#pragma once

#include <vector>

#include "engine/data/quality.h"
#include "engine/data/time.h"
#include "engine/quality/audit.h"

namespace decant {

class FillErrors {
public:
    // Where the tests of the line are counted, and the bar that they are held against, in standard deviations.
    struct Auditor {
        AuditTally* tally;
        double z;
    };
    // Values come in order of time. `correlation` is that of the noise from one to the next.
    void observe(Time time, const Measurement& measurement, double correlation, Auditor auditor = {});

    // Variances of a fill.
    struct Miss {
        double of_signal = 0;  // What the signal adds to the noise of the values that the fill is made from.
        double least = 0;      // If the readings come in fits and starts: the least that holds them.

        [[nodiscard]] double beside(double noise) const { return std::max(of_signal, least - noise); }
    };
    // Halfway along a line from the last value to one that is `gap` later, and differs by `change`.
    [[nodiscard]] Miss of_line(Duration gap, double change) const;
    [[nodiscard]] Miss of_hold(double seconds) const;

    void persist(Archive& archive) {
        archive(1, rungs_, 2, count_, 3, usual_gap_ns_, 4, activity_, 5, kurtosis_, 6, line_tail_, 7, hold_tail_);
    }

private:
    struct Point {
        Time time = min_time;
        double value = 0;
        double activity = 1;

        void persist(Archive& archive) { archive(1, time, 2, value, 3, activity); }
    };
    // The mean square of an error, and what noise alone would make it.
    struct Error {
        double seen = 0;
        double noise = 0;
        double weight = 0;

        void learn(double square, double its_noise);
        [[nodiscard]] double excess() const;
        void persist(Archive& archive) { archive(1, seen, 2, noise, 3, weight); }
    };
    struct Rung {
        Point older;
        Point newer;
        Error line;
        Error hold;

        void persist(Archive& archive) { archive(1, older, 2, newer, 3, line, 4, hold); }
    };

    void test(size_t number, const Point& point, double variance, double correlation, Auditor auditor);
    // The error at any number of usual gaps, from the rungs on both sides of it.
    [[nodiscard]] Error at(double gaps, Error Rung::* kind, double steepest) const;
    [[nodiscard]] Miss miss(const Error& error, double activity, double tail) const;

    std::vector<Rung> rungs_;
    uint32_t count_ = 0;
    double usual_gap_ns_ = 0;
    double activity_ = 1;  // The last few steps, as a multiple of the usual.
    double kurtosis_ = 3;
    // Factors on a variance, which rise at each miss and fall at each hit, until few tests miss.
    double line_tail_ = 2;
    double hold_tail_ = 2;
};

}  // namespace decant
