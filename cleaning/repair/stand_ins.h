// What the truth may be where a reading is faulty, missing or doubtful, and how wrong that may be.
#pragma once

#include "cleaning/repair/judge.h"

namespace decant {

// The most nulls running that are filled by a method with no `max_gap`, while no good reading is in sight.
constexpr uint32_t longest_fill = 100;

class StandIns {
public:
    StandIns(const RepairMethod& method, SignalKind kind, const Level& level)
        : method_(method), kind_(kind), level_(level) {}

    // `bad` has a null value if it is missing. Nothing if there is no good estimate.
    [[nodiscard]] std::optional<Measurement> at(const CaseFile& file, Reading bad, const Hearing& hearing,
                                                std::span<const Reading> readings) const;

private:
    [[nodiscard]] bool is_short_gap(const CaseFile& file, std::optional<Reading> next) const;

    const RepairMethod& method_;
    SignalKind kind_;
    const Level& level_;
};

// Where the truth is, if a doubtful reading is wrong.
Guess alternative_to(const CaseFile& file, Reading reading, const Hearing& hearing, const Level& level);

}  // namespace decant
