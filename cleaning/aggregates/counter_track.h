// Follows one counter through its readings, and tells its real rises from dips, glitches, resets and wraps. An unusual
// reading waits for a few that follow it. Where they leave two stories open, the step says how far off it may be.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cleaning/kernels/track.h"
#include "engine/data/value.h"

namespace decant {

struct CounterStep {
    Reading from;
    Reading to;
    double rise = 0;
    double doubt = 0;
    double pace =
        0;  // The fastest that the counter had lately risen before, per second. 0 if few steps have been seen.
};

class CounterTrack {
public:
    using Steps = std::vector<CounterStep>;

    // Readings come in order of time. Appends the steps that this one settles. `wraps_at` is 0 if it is not known.
    void add(const Reading& reading, double wraps_at, Steps& steps);
    // Judges the readings that wait, with no more to go on.
    void settle(double wraps_at, Steps& steps);
    // Between made-up values, even the one nearest to a good reading may be partly a glitch, and seem to confirm it.
    void beware() { is_wary_ = true; }
    // Goes on from a reading that has been judged elsewhere. None may be waiting.
    void move_to(const Reading& reading) { level_ = reading; }

    // For a value that a stage made up. It may be on a line to a glitch, so it is added only if it needs no judging.
    [[nodiscard]] bool can_use_made_up(const Reading& reading) const;
    [[nodiscard]] bool has_begun() const { return level_.time != min_time; }
    [[nodiscard]] bool is_settled() const { return waiting_.empty(); }
    // The rise up to this time has been given out.
    [[nodiscard]] Time settled_until() const { return level_.time; }
    [[nodiscard]] Time newest() const { return waiting_.empty() ? level_.time : waiting_.back().time; }
    // The most that it usually rises in so long; 0 if it never has.
    [[nodiscard]] double usual_in(Duration time) const;

    void persist(Archive& archive) {
        archive(1, level_, 2, waiting_, 3, former_, 4, counted_, 5, stride_, 6, pace_, 7, gap_s_, 8, rises_, 9,
                is_trusted_, 10, is_low_, 11, falls_, 12, dip_, 13, is_wary_);
    }

private:
    struct Verdict {
        enum class Kind : uint8_t {
            wait,
            skip,     // A glitch or a dip that is over.
            hold,     // The level stays.
            rise,     // Also round a wrap.
            jump,     // The level moves, but not by counting.
            restart,  // The level falls. It may yet turn out to be a long glitch.
        };
        Kind kind;
        double rise = 0;
        double doubt = 0;
        bool is_return = false;  // It undoes a fall or a dip.
    };
    // A restart, which the counter may yet undo after it has counted on from there.
    struct Fall {
        Time from = min_time;
        double depth = 0;
        double counted = 0;  // As a rise from 0.
        double usual = 0;    // In the step that fell.
        bool is_to_zero = false;
        uint32_t age = 0;  // In steps.

        void persist(Archive& archive) { archive(1, from, 2, depth, 3, counted, 4, usual, 5, is_to_zero, 6, age); }
    };
    // A small fall, through which the level was held. What it hid is counted late, when the readings come back.
    struct Dip {
        Time from = min_time;
        double depth = 0;  // 0 if there is none.
        double last = 0;   // The last reading below the level.
        uint32_t age = 0;

        void persist(Archive& archive) { archive(1, from, 2, depth, 3, last, 4, age); }
    };
    struct Case {
        Reading reading;
        std::span<const Reading> later;
        double wraps_at;
        bool is_final;  // No more will be added to `later`.
        double usual;   // The most that the counter usually rises by then; 0 if nothing shows that.
        double wrap;    // Its rise, if it has wrapped.
    };

    void judge_waiting(double wraps_at, bool is_final, Steps& steps);
    [[nodiscard]] bool starts_by_going_round(const Case& at) const;
    [[nodiscard]] Verdict judge_rise(const Case& at) const;
    [[nodiscard]] Verdict judge_ordinary(const Case& at) const;
    [[nodiscard]] std::optional<Verdict> judge_return(const Case& at) const;
    [[nodiscard]] Fall falls_within(double gain) const;
    [[nodiscard]] Verdict allow_for_dip(const Case& at, Verdict verdict) const;
    [[nodiscard]] Verdict judge_leap(const Case& at) const;
    [[nodiscard]] bool falls_back(const Case& at) const;
    [[nodiscard]] Verdict judge_drop(const Case& at) const;
    [[nodiscard]] std::optional<Verdict> judge_comeback(const Case& at) const;
    [[nodiscard]] Verdict judge_dip(const Case& at) const;
    [[nodiscard]] Verdict judge_short_dip(const Case& at, size_t back) const;
    [[nodiscard]] Verdict judge_restart(const Case& at) const;
    [[nodiscard]] bool is_dip(const Case& at) const;
    [[nodiscard]] double hidden_in_outage(const Case& at, double rise) const;
    void follow(const Reading& reading, const Verdict& verdict, Steps& steps);
    void remember_falls(const Reading& reading, const Verdict& verdict);

    Reading level_{min_time, null_real};
    std::vector<Reading> waiting_;
    Reading former_{min_time, null_real};  // The level before the last restart, until the counter rises again,
    double counted_ = 0;                   // and what that restart has counted.
    double stride_ = 0;                    // About the largest recent rise,
    double pace_ = 0;                      // and the fastest.
    double gap_s_ = 0;                     // The length of the last step.
    uint32_t rises_ = 0;
    bool is_trusted_ = false;  // The level is more than a first reading, or a run of zeros from the start.
    bool is_low_ = false;      // The readings are in a lasting dip.
    std::vector<Fall> falls_;  // The newest is last.
    Dip dip_;
    bool is_wary_ = false;  // A leap counts only once it has all its witnesses.
};

}  // namespace decant
