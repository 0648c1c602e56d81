// What a query would send at its finest setting through a day or an hour: a profile of past ones, scaled by the
// present.
#pragma once

#include <array>

#include "engine/data/time.h"
#include "engine/data/value.h"

namespace decant {

class Demand {
public:
    explicit Demand(Duration per = day) : per_(per) { usual_.fill(null_real); }

    // `amount` was wanted in the `length` before `now`. The present is judged over about `memory_s`.
    void observe(Time now, Duration length, double amount, double memory_s);
    [[nodiscard]] bool is_known() const { return recent_s_ > 0; }
    // From now to the end of the period. `row` is the amount of one row, which may come even if none has yet.
    [[nodiscard]] double rest(Time now, double row) const;
    [[nodiscard]] double per_second() const { return is_known() ? recent_ / recent_s_ : 0; }

    void persist(Archive& archive) {
        archive(1, per_, 2, usual_, 3, slot_, 4, slot_amount_, 5, slot_s_, 6, age_s_, 7, recent_, 8, recent_s_, 9,
                recent_usual_, 10, profiled_s_);
    }

private:
    static constexpr size_t slots = 24;

    [[nodiscard]] size_t slot_at(Time time) const;
    // The rate in each slot, smoothed.
    [[nodiscard]] std::array<double, slots> profile() const;

    Duration per_;
    std::array<double, slots> usual_{};  // Per second. Null for a slot that has not been seen.
    uint64_t slot_ = 0;                  // The one that is being filled.
    double slot_amount_ = 0;
    double slot_s_ = 0;
    double age_s_ = 0;
    // Fading sums: of the amount, of the time, of what the profile expected, and of the time in which it had one.
    double recent_ = 0;
    double recent_s_ = 0;
    double recent_usual_ = 0;
    double profiled_s_ = 0;
};

}  // namespace decant
