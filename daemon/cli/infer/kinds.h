// Guesses a measurement's kind of signal. A wrong kind does more harm than none, so the name and the data must agree.
#pragma once

#include "daemon/cli/infer/traits.h"
#include "engine/data/signal_kind.h"

namespace decant {

struct KindGuess {
    SignalKind kind = SignalKind::level;
    double wraps_at = 0;
    bool is_worth_mending = true;  // False for counters, ids and constants, and for what may be one.

    // As CREATE STREAM spells it, after a space. Empty for a level.
    [[nodiscard]] std::string option() const;
};

// `name` is as the file spells it.
KindGuess guess_kind(std::string_view name, std::string_view unit, const Traits& traits);

}  // namespace decant
