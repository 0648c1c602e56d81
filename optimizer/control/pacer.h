// Spends a query's hourly and daily totals evenly, by turning its knobs. It needs no replay, only the counts of what
// was sent, so it keeps up with any input and sees a whole day.
#pragma once

#include "optimizer/control/allowance.h"
#include "optimizer/control/demand.h"
#include "optimizer/replay/knobs.h"

namespace decant {

class Pacer final : public Receiver {
public:
    // What is running.
    struct Running {
        double saving = 0;  // As the knobs give it.
        double reach_s = 0;
        bool is_regular = false;
    };
    // The level that a total calls for, and why.
    struct Turn {
        double level = 0;
        std::string detail;
    };

    // It watches the pipeline's input. Both must outlive it.
    Pacer(Pipeline& live, Allowance& allowance);
    Pacer(const Pacer&) = delete;
    Pacer& operator=(const Pacer&) = delete;
    ~Pacer() override { live_.unwatch(0, *this); }

    void push(const Batch& batch) override;
    void advance(const Progress& progress) override;
    [[nodiscard]] Time next_call() const override;

    // Also asks for progress at each period of the stream, so that devices hear of a change in time.
    void beat_with_stream(bool wanted) { beats_with_stream_ = wanted; }
    // Call after each progress. Gives true at a beat, which is the time for `turn`.
    bool step(const std::function<Running()>& running);
    // Nothing, if the level is near enough. `ceiling` is the highest that a total which is no hard cap may call for.
    [[nodiscard]] std::optional<Turn> turn(const Knobs& knobs, double level, double ceiling) const;
    // Rows on a grid say nothing of a new setting until its first window has closed.
    void wait_for(double seconds);

    // What the present period will come to if the setting stays. Null until that can be told.
    [[nodiscard]] double expected(const Allowance::Total& total) const;
    [[nodiscard]] Time clock() const { return clock_; }

    void persist(Archive& archive) { archive(1, accounts_, 2, rows_, 3, sensors_, 4, next_beat_, 5, running_.saving); }

private:
    // What is known of one of the allowance's totals.
    struct Account {
        Demand demand;
        Time last = min_time;   // Up to here it has been observed,
        double offered = 0;     // and this much was offered by then.
        double row = 1;         // What one row takes of it.
        Time start = min_time;  // The period at the last beat.
        bool is_new_period = false;
        double owed_s = 0;  // The backlogs that are to come, in seconds of the whole fleet.

        void persist(Archive& archive) { archive(1, demand, 2, last, 3, offered, 4, row, 5, start, 6, owed_s); }
    };

    void observe(Account& account, const Allowance::Total& total, double reporting) const;
    [[nodiscard]] double reporting_share() const;
    [[nodiscard]] double rest_of(size_t total) const;
    [[nodiscard]] double left_of(size_t total) const;
    [[nodiscard]] double saving_on_grid(size_t total) const;
    [[nodiscard]] Time beat_after(size_t total) const;

    Pipeline& live_;
    Allowance& allowance_;
    const Timing& timing_;
    std::vector<Account> accounts_;  // By total.
    Running running_;
    bool beats_with_stream_ = false;
    Time clock_ = min_time;
    Time next_beat_ = min_time;
    Time blind_until_ = min_time;
    double rows_ = 0;  // The allowance's, at the last beat.
    double sensors_ = 0;
    double beat_s_ = 0;
    std::vector<Time> heard_;  // By sensor, under CLOCK PER SENSOR.
};

}  // namespace decant
