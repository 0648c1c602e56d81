// Decides what one reading is: good, doubtful or faulty. The method finds outliers; the column's kind and the sensor's
// habits have their say beside it.
#pragma once

#include "cleaning/repair/method.h"
#include "engine/health/habits.h"
#include "engine/quality/fill_errors.h"
#include "engine/quality/noise.h"

namespace decant {

// What a stage of repair remembers of one sensor's column.
struct CaseFile {
    SignalHistory history;
    Habits habits;
    NoiseEstimate noise;
    FillErrors past_fills;
    double last = null_real;       // The last reading, good or not.
    double last_sure = null_real;  // The last reading that was under no suspicion.
    double accuracy = 0;
    double slow_variance = 0;  // The variance that good readings share, and so pass on to a repair.
    uint32_t outlier_run = 0;
    uint32_t filled_run = 0;
    uint32_t since_outlier = NoiseEstimate::memory;
    uint32_t since_shift = UINT32_MAX;
    uint32_t forced_good = 0;  // Readings that pass whatever they are.
    uint32_t run_left = 0;     // Outliers of the present run that are still to come.
    Cause run_cause = Cause::none;

    void persist(Archive& archive) {
        archive(1, history, 2, noise, 3, accuracy, 4, slow_variance, 5, outlier_run, 6, filled_run, 7, since_outlier, 8,
                since_shift, 9, forced_good, 10, past_fills, 11, habits, 12, last, 13, run_left, 14, run_cause, 15,
                last_sure);
    }
};

// What is known before anything is changed, since another column of the row may still have to wait.
struct Hearing {
    Habits::Verdict habit = Habits::Verdict::usual;
    size_t bad_ahead = 0;  // The readings before the next good one.
    std::optional<Reading> next;
    bool is_fleeting = false;
};

struct Ruling {
    Cause cause = Cause::none;
    bool is_on_path = true;  // The tracker is to follow it.

    [[nodiscard]] bool is_faulty() const { return cause != Cause::none && cause != Cause::doubtful; }
};

class Judge {
public:
    Judge(const RepairMethod& method, SignalKind kind) : method_(method), kind_(kind) {}

    // `readings` begin with the one to be judged, unless that is null. Nothing if it must wait for more.
    [[nodiscard]] std::optional<Hearing> hear(const CaseFile& file, std::span<const Reading> readings, bool is_missing,
                                              bool is_final) const;
    // For a reading that is not null.
    Ruling rule(CaseFile& file, const Hearing& hearing, std::span<const Reading> readings) const;

private:
    [[nodiscard]] std::optional<Habits::Verdict> foresee(const CaseFile& file, std::span<const Reading> readings,
                                                         bool is_final) const;
    Cause cause_of_outlier(CaseFile& file, const Hearing& hearing, std::span<const Reading> readings) const;

    const RepairMethod& method_;
    SignalKind kind_;
};

}  // namespace decant
