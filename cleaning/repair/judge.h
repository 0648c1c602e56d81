// Decides what one reading is: good, doubtful or faulty. The method finds outliers; the column's kind and the sensor's
// habits have their say beside it.
#pragma once

#include "cleaning/repair/method.h"
#include "engine/health/habits.h"

namespace decant {

// What the judge remembers of one sensor's column.
struct CaseFile {
    SignalHistory history;
    Habits habits;
    double last = null_real;  // The last reading, good or not.
    uint32_t outlier_run = 0;
    uint32_t forced_good = 0;  // Readings that pass whatever they are.
    uint32_t run_left = 0;     // Outliers of the present run that are still to come.
    Cause run_cause = Cause::none;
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
