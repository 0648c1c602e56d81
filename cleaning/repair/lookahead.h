// The logic of a holding operator that gives one row for each row, as soon as it has seen enough of those that follow.
//
// `Rule` has Spec, State, quality_rule, state_id, a constructor from the spec and the context, and
//   settle(state, rows, is_final, sensor): finishes the first of the rows, or returns false to wait for more.
#pragma once

#include "engine/exec/holding.h"

namespace decant {

struct HeldRow : StoredRow {
    RowState state = RowState::kept;

    [[nodiscard]] Time moment() const { return timing.middle(time); }
    void persist(Archive& archive) { archive(1, static_cast<StoredRow&>(*this), 2, state); }
};

template <class Rule>
class Lookahead {
public:
    struct Spec : HoldingSpec {
        Rule::Spec rule_spec;
    };
    static constexpr std::string_view quality_rule = Rule::quality_rule;
    static FrameId state_id(const Spec& spec) { return Rule::state_id(spec.rule_spec); }
    static constexpr bool can_be_shared = true;

    struct State {
        std::vector<HeldRow> held;
        Rule::State own;
        Time last = min_time;
        double gap_ns = 0;  // About the longest of the last few gaps between rows.

        void persist(Archive& archive) { archive(1, held, 2, own, 3, last, 4, gap_ns); }
    };

    Lookahead(const Spec& spec, const OperatorContext& context) : rule_(spec.rule_spec, context) {}

    void take(State& state, const Batch& batch, size_t row, Batch& out) {
        const Time time = batch.times[row];
        if (time < state.last) state = {};
        const auto gap_ns = static_cast<double>(state.last == min_time ? 0 : time - state.last);
        state.gap_ns = state.gap_ns == 0 ? gap_ns : std::clamp(gap_ns, 0.9 * state.gap_ns, 2 * state.gap_ns);
        state.last = time;
        HeldRow& held = state.held.emplace_back(std::move(spare_));
        held.take(batch, row);
        held.state = batch.states[row];
        release(state, batch.sensors[row], false, time, out);
    }

    // A sensor that has fallen silent keeps nothing waiting for more than ten periods.
    static Time deadline(const State& state) {
        if (state.held.empty()) return max_time;
        const double period_ns = state.held.back().timing.period_ns;
        const double unplanned_ns = state.gap_ns > 0 ? std::max<double>(10 * state.gap_ns, second) : minute;
        return state.last + 1 +
               static_cast<Duration>(std::min<double>(period_ns > 0 ? 10 * period_ns : unplanned_ns,
                                                      static_cast<double>(longest_duration)));
    }
    static Time held_from(const State& state) { return state.held.empty() ? max_time : state.held.front().time; }
    void expire(State& state, SensorId id, Batch& out) { release(state, id, true, deadline(state), out); }
    void close(State& state, SensorId id, Batch& out) { release(state, id, true, state.last, out); }

private:
    void release(State& state, SensorId id, bool is_final, Time now, Batch& out) {
        while (!state.held.empty() && rule_.settle(state.own, state.held, is_final, id)) {
            HeldRow& row = state.held.front();
            row.timing.wait_s += to_seconds(now - row.time);
            row.write(out, id, row.state);
            spare_ = std::move(row);
            state.held.erase(state.held.begin());
        }
    }

    Rule rule_;
    HeldRow spare_;  // Spares an allocation for each row.
};

// The rows keep their times, so they are the windows that they were.
template <class Rule>
void add_lookahead(Plan& plan, std::string name, std::string text, typename Rule::Spec spec, bool ever_waits = true) {
    const Shape before = plan.output;
    add_holding<Lookahead<Rule>>(plan, std::move(name), std::move(text), {holding_spec(plan), std::move(spec)}, {});
    plan.output.window = before.window;
    plan.output.respaced = before.respaced;
    if (!ever_waits) plan.output = before;
}

}  // namespace decant
