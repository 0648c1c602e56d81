// What sys.health has been told of one sensor's column. It hears of a verdict only once that has held for some windows.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "engine/data/reject.h"
#include "engine/state/archive.h"

namespace decant {

class AlertState {
public:
    enum class Verdict : uint8_t {
        agrees,
        outvoted,
        rejected,  // An earlier stage has let none of its readings through.
        unjudged,  // The sensor has a value, and no neighbour can judge it.
    };

    // The verdict of one window, and what is to be told now.
    std::optional<HealthEvent> take(Verdict verdict, uint16_t windows_to_outvote) {
        if (verdict == Verdict::outvoted || verdict == Verdict::rejected) return take_bad(verdict, windows_to_outvote);
        // Only neighbours can clear a sensor that neighbours have outvoted.
        if (verdict == Verdict::unjudged && state_ != State::rejected) {
            if (was_rejected_ != 0) bad_run_ = 0;
            return std::nullopt;
        }
        bad_run_ = 0;
        if (state_ == State::good) {
            probation_ = std::max(shortest_probation, 0.99F * probation_);
            return std::nullopt;
        }
        if (++good_run_ < static_cast<uint32_t>(probation_)) return std::nullopt;
        // A sensor that soon relapses has to stay well for longer.
        if (state_ != State::unknown) probation_ = std::min(longest_probation, 4 * probation_);
        state_ = State::good;
        return HealthEvent::recovered;
    }
    void persist(Archive& archive) { archive(1, state_, 2, was_rejected_, 3, bad_run_, 4, good_run_, 5, probation_); }

private:
    // A new sensor may have been in trouble before it was forgotten, or under the query that this one replaces.
    // Stored: add to the end only.
    enum class State : uint8_t { unknown, good, outvoted, rejected };

    static constexpr float shortest_probation = 10;
    static constexpr float longest_probation = 320;

    std::optional<HealthEvent> take_bad(Verdict verdict, uint16_t windows_to_outvote) {
        good_run_ = 0;
        was_rejected_ = verdict == Verdict::rejected ? 1 : 0;
        if (bad_run_ < windows_to_outvote) ++bad_run_;
        if (bad_run_ < windows_to_outvote || state_ == State::outvoted) return std::nullopt;
        const State before = std::exchange(state_, was_rejected_ != 0 ? State::rejected : State::outvoted);
        return before == State::rejected ? std::nullopt : std::optional(HealthEvent::outvoted);
    }

    State state_ = State::unknown;
    uint8_t was_rejected_ = 0;
    uint16_t bad_run_ = 0;
    uint32_t good_run_ = 0;
    float probation_ = shortest_probation;
};

}  // namespace decant
