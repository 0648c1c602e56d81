// What kind of signal an expression gives.
#pragma once

#include "engine/expr/expr.h"

namespace decant {

struct Signal {
    SignalKind kind = SignalKind::level;
    double wraps_at = 0;

    bool operator==(const Signal&) const = default;
};

Signal signal_of(const Expr& expr, const Schema& schema);
// True for an angle, and for the difference of two.
bool goes_round(const Expr& expr, const Schema& schema);

// As `make_arithmetic`, but the difference of two angles is the shorter way round.
Result<Expr> make_signal_arithmetic(Op op, Expr left, Expr right, const Schema& schema);

}  // namespace decant
