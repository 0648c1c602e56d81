#include "engine/ops/omitted_readings.h"

#include "engine/base/limits.h"

namespace decant {
namespace {

// The shortest pause that is a gap. A step is the period, or else the usual pause.
constexpr double steps_in_a_gap = 1.75;

// To a hundredth of a step or better, since further digits would only take up a metered link.
double rounded_s(double ns, double step_ns) {
    const double unit = std::clamp(std::pow(10.0, std::floor(std::log10(step_ns / 100))), 1.0, double{second});
    return std::round(ns / unit) * unit / second;
}

}  // namespace

void OmittedReadings::add(Time time, const Measurement& measurement, double period_ns) {
    if (rows_++ == 0) first_ = time;
    note_pause(time, period_ns);
    sum_of_times_s_ += to_seconds(time - first_);
    amount_ += measurement.amount;
    completeness_ += measurement.completeness;
    accuracy_ = std::max(accuracy_, measurement.accuracy);
    lasting_ = std::max(lasting_, measurement.lasting);
    if (!measurement.is_young()) variance_ = std::max(variance_, measurement.variance);
}

void OmittedReadings::note_pause(Time until, double period_ns) {
    const Time start = std::exchange(last_, until);
    if (start == min_time || static_cast<double>(until - start) < steps_in_a_gap * period_ns) return;
    const Pause pause{start, until - start};
    if (pauses_.size() == limits::line_gaps) {
        if (pause.length <= pauses_.back().length) return;
        pauses_.pop_back();
    }
    pauses_.insert(std::ranges::upper_bound(pauses_, pause.length, std::greater(), &Pause::length), pause);
}

// Gives the nanoseconds of a pause that is no gap.
double OmittedReadings::keep_only_gaps(Time end, double period_ns) {
    if (period_ns > 0) return period_ns;
    auto usual_ns = static_cast<double>(end - first_);
    for (const Pause& pause : pauses_) usual_ns -= static_cast<double>(pause.length);
    double usual = rows_ - static_cast<double>(pauses_.size());
    for (; !pauses_.empty(); pauses_.pop_back()) {
        const auto shortest = static_cast<double>(pauses_.back().length);
        if (usual_ns > 0 && shortest >= steps_in_a_gap * usual_ns / usual) break;
        usual_ns += shortest;
        ++usual;
    }
    return usual_ns / usual;
}

// How far the mean time of the readings lies from where a receiver will put it.
double OmittedReadings::misplacement_s(const LineSegment& line, Time end) const {
    const LinePlaces places(line, 0);
    double placed_s = 0;
    for (int64_t number = 1; number <= static_cast<int64_t>(rows_); ++number)
        placed_s += places.before_end(number) / second;
    return to_seconds(end - first_) - ((sum_of_times_s_ + placed_s) / rows_);
}

LineSegment OmittedReadings::end_at(Time time, Measurement& own, Hinge hinge, double period_ns, SignalKind kind) {
    own.accuracy = std::max(own.accuracy, accuracy_);
    if (rows_ == 0 || is_null(own.value)) return {.rows = 1};
    note_pause(time, period_ns);
    const double step_ns = keep_only_gaps(time, period_ns);
    const auto whole_ns = static_cast<double>(time - hinge.time);
    const auto used_ns = static_cast<double>(time - first_);
    // The line claims nothing of a gap at its start.
    const double length_ns = whole_ns - used_ns >= steps_in_a_gap * step_ns ? used_ns + step_ns : whole_ns;

    const bool turns = kind == SignalKind::angle;
    const double change = turns ? turn_between(hinge.value, own.value) : own.value - hinge.value;
    const double from = hinge.value + (change * (1 - (length_ns / whole_ns)));
    LineSegment line{rows_ + 1, length_ns / second, turns ? normal_angle(from) : from};
    std::ranges::sort(pauses_, {}, &Pause::start);
    for (const Pause& pause : pauses_) {
        const double start_ns = length_ns - static_cast<double>(time - pause.start);
        const double end_ns = start_ns + static_cast<double>(pause.length) - step_ns;
        line.gaps.push_back({rounded_s(start_ns, step_ns), rounded_s(end_ns, step_ns)});
    }

    own.variance = std::max(own.variance, variance_);
    own.lasting = std::max(own.lasting, lasting_);
    // A receiver spreads the readings evenly. If they came in bursts, some lie twice as far off as their middle.
    if (const double shift_s = period_ns == 0 ? misplacement_s(line, time) : 0; std::abs(shift_s) > step_ns / second)
        own.lasting += squared(change * shift_s * second / whole_ns);
    own.amount += amount_;
    own.completeness = (own.completeness + completeness_) / line.slots(period_ns);
    return line;
}

}  // namespace decant
