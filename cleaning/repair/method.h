// What a method of repair decides: which of a sensor's readings are good. The stage does the rest.
#pragma once

#include <span>

#include "cleaning/repair/excursions.h"
#include "cleaning/repair/tracker.h"
#include "engine/plan/registry.h"

namespace decant {

// What is known of one sensor's column.
struct SignalHistory {
    Tracker tracker;
    std::vector<Reading> recent;  // Good ones, as far back as the method asks.
    double outlier_share = 0;
    double surprise = 0;  // The greatest of the last few good ones, in standard deviations.
    Excursions excursions{};

    void persist(Archive& archive) { archive(1, tracker, 2, recent, 3, outlier_share, 4, surprise, 5, excursions); }
};

// How far a method looks: `rows`, and no more than `time` if that is set.
struct Horizon {
    size_t rows = 0;
    Duration time = 0;
};

constexpr size_t readings_to_predict = 6;
constexpr double cautious_sigmas = 2.5;  // The `plain_sigmas` of a method that has no argument for it.

class RepairMethod {
public:
    RepairMethod(Horizon back, Horizon ahead, double plain_sigmas)
        : back(back), ahead(ahead), plain_sigmas(plain_sigmas) {}
    virtual ~RepairMethod() = default;

    // True if the reading is good whatever follows, and so need not wait.
    [[nodiscard]] virtual bool is_plainly_good(const SignalHistory& history, Reading reading) const {
        return history.tracker.readings() >= readings_to_predict && history.tracker.is_fresh_at(reading.time) &&
               history.tracker.expect(reading.time).sigmas_to(reading.value) <= plain_sigmas;
    }
    // Of a reading and those that follow it: the place of the first that is good, or their count.
    [[nodiscard]] virtual size_t first_good(const SignalHistory& history, std::span<const Reading> readings) const = 0;
    // What a run of readings is that `first_good` has passed over: `spike`, `doubtful`, or `none` if it is harmless.
    virtual Cause judge_run(SignalHistory& /*past*/, std::span<const Reading> /*run*/,
                            std::optional<Reading> /*next*/) const {
        return Cause::spike;
    }
    // True if the first reading, though good, is a leap that the signal soon takes back.
    [[nodiscard]] virtual bool is_fleeting(const SignalHistory& /*past*/, std::span<const Reading> /*readings*/) const {
        return false;
    }
    // What stands in for a bad reading or a null, if not the tracker's `guess`.
    [[nodiscard]] virtual double replacement(const SignalHistory& /*past*/, Reading /*bad*/,
                                             std::optional<Reading> /*next*/, double guess) const {
        return guess;
    }
    // Called before a good reading is added to the history.
    virtual void accept(SignalHistory& /*past*/, Reading /*reading*/) const {}

    Horizon back;
    Horizon ahead;
    double plain_sigmas;  // A reading that is so near to its prediction is plainly good.
    bool finds_lasting_faults = false;
    double resolution_creep = 1;
    // If set, it fills only between good readings, and no gap longer than this. 0 stands for as far as it looks ahead.
    std::optional<Duration> max_gap{};
};

// The first that is near the median of them and the recent ones.
size_t first_near_median(const SignalHistory& history, std::span<const Reading> readings, double sigmas);

// There is too little past to predict from, or it is too long ago.
bool needs_start(const SignalHistory& history, Time time);
size_t first_at_start(const SignalHistory& history, std::span<const Reading> readings);

// The first that is within `sigmas` of its guess, or that starts a step: the few after it all stay on its side.
size_t first_expected_or_step(std::span<const Reading> readings, const std::function<Guess(Time)>& expect,
                              double sigmas);
constexpr size_t readings_to_confirm = 4;

// The argument `window`, as a count or a time.
Result<Horizon> window_of(const MethodRequest& request, int otherwise, int least);
Result<double> sigmas_of(const MethodRequest& request, double otherwise);

Status add_repair(Plan& plan, const MethodRequest& request, const std::shared_ptr<const RepairMethod>& method);

Status add_auto(Plan& plan, const MethodRequest& request);
Status add_hampel(Plan& plan, const MethodRequest& request);
Status add_kalman(Plan& plan, const MethodRequest& request);
Status add_speed(Plan& plan, const MethodRequest& request);
Status add_trend(Plan& plan, const MethodRequest& request);

}  // namespace decant
