// One of FLAG's checks: its limits, and the QARTOD grade that they give to a figure.
#pragma once

#include "engine/data/batch.h"
#include "engine/data/zone.h"
#include "engine/plan/method.h"

namespace decant {

enum class Grade : uint8_t { good = 1, not_evaluated = 2, suspect = 3, fail = 4, missing = 9 };

Grade worse_of(Grade one, Grade other);

struct FlagCheck {
    enum class Kind : uint8_t { range, spike, rate, flat, climatology, attenuated };
    // A number, or the field of the row that holds it. Null sets no limit.
    struct Limit {
        double value = null_real;
        std::optional<size_t> field{};

        [[nodiscard]] double in(const StoredRow& row) const {
            return field ? row.cells[*field].measurement.value : value;
        }
    };
    struct Bounds {
        Limit lowest{};
        Limit highest{};
    };
    // From one month or day of the year to another, both included, and perhaps over the new year.
    struct Season {
        int first = 1;
        int last = 366;

        [[nodiscard]] bool contains(int number) const {
            return first <= last ? number >= first && number <= last : number >= first || number <= last;
        }
    };

    static Result<FlagCheck> of(const MethodRequest& request);

    [[nodiscard]] Cause cause() const;
    [[nodiscard]] Grade grade(double figure, const StoredRow& row) const;
    [[nodiscard]] bool is_in_season(Time time) const;
    // Values that differ by less than this are flat.
    [[nodiscard]] double flat_within(const StoredRow& row) const;

    Kind kind = Kind::range;
    Bounds suspect{};
    Bounds fail{};
    bool has_other_method = false;  // `differential` for a spike, and `range` for an attenuated signal.
    Limit tolerance{};
    Season months{};
    Season days{};
    Zone zone{};
    Duration window = 0;
    int least_readings = 0;  // 0: they must span half the window.
};

}  // namespace decant
