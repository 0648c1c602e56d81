#include "cleaning/aggregates/counter_track.h"

#include <algorithm>

#include "engine/data/quality.h"

namespace decant {
namespace {

struct CounterRules {
    // A rise is judged as a multiple of the most that is usual. These are round figures, fitted to no data.
    static constexpr double ordinary = 3;        // Needs no confirming.
    static constexpr double doubtful = 10;       // Beyond it, an unconfirmed rise is in the bar.
    static constexpr double implausible = 100;   // Beyond it, an unconfirmed rise is not counted,
    static constexpr double impossible = 1'000;  // and beyond this, it is not even in the bar.
    static constexpr double unseen = 1.5;        // What a counter may have gained before it was reset.

    static constexpr size_t witnesses = 3;      // Readings that an unusual one waits for.
    static constexpr double dip_share = 0.1;    // Of the level.
    static constexpr double outage_gaps = 2.5;  // Usual gaps between readings.
    static constexpr double fading = 0.998;     // For each rise, so that a daily peak is remembered.
    static constexpr uint32_t settled_rises = 8;
};

// The lower median of the rises between these readings, or 0 if they have none.
double middle_rise(Reading before, std::span<const Reading> later) {
    std::vector<double> rises;
    for (const Reading& reading : later)
        if (const double rise = reading.value - std::exchange(before, reading).value; rise > 0) rises.push_back(rise);
    std::ranges::sort(rises);
    return rises.empty() ? 0 : rises[(rises.size() - 1) / 2];
}

// How far a counter must rise to get from one value to the other.
double way_ahead(double from, double to, double wraps_at) {
    if (to >= from) return to - from;
    return from < wraps_at && to >= 0 ? wraps_at - from + to : unknown;
}

}  // namespace

void CounterTrack::add(const Reading& reading, double wraps_at, Steps& steps) {
    if (!has_begun()) return move_to(reading);
    waiting_.push_back(reading);
    judge_waiting(wraps_at, false, steps);
}

void CounterTrack::settle(double wraps_at, Steps& steps) {
    judge_waiting(wraps_at, true, steps);
}

void CounterTrack::judge_waiting(double wraps_at, bool is_final, Steps& steps) {
    while (!waiting_.empty()) {
        const Reading reading = waiting_.front();
        const auto later = std::span(waiting_).subspan(1);
        double usual = usual_in(reading.time - level_.time);
        if (usual == 0 && !later.empty()) {
            const double gaps = to_seconds(reading.time - level_.time) / to_seconds(later[0].time - reading.time + 1);
            usual = middle_rise(reading, later) * std::max(1.0, later[0].time > reading.time ? gaps : 1);
        }
        const Case at{reading,  later,
                      wraps_at, is_final || later.size() >= CounterRules::witnesses,
                      usual,    way_ahead(level_.value, reading.value, wraps_at)};
        const Verdict verdict = reading.value >= level_.value ? judge_rise(at) : judge_drop(at);
        if (verdict.kind == Verdict::Kind::wait) return;
        follow(reading, verdict, steps);
        waiting_.erase(waiting_.begin());
    }
}

double CounterTrack::usual_in(Duration time) const {
    return std::max(stride_, pace_ * to_seconds(time));
}

CounterTrack::Verdict CounterTrack::judge_rise(const Case& at) const {
    using enum Verdict::Kind;
    const double gain = at.reading.value - level_.value;
    if (gain <= CounterRules::ordinary * usual_in(at.reading.time - level_.time))
        return {rise, gain, gain > 0 ? hidden_in_outage(at, gain) : 0};
    if (falls_back(at)) return {skip};
    if (!at.is_final) return {wait};

    const double beyond = at.reading.value - former_.value;
    const double since_former =
        std::max(at.usual, former_.time == min_time ? 0 : usual_in(at.reading.time - former_.time));
    if (beyond >= 0 && beyond < gain / 2 && (since_former == 0 || beyond <= CounterRules::implausible * since_former))
        return {jump, std::max(0.0, beyond - counted_), gain <= CounterRules::implausible * at.usual ? gain : 0};
    return judge_leap(at);
}

// A rise that is not ordinary, and that no later reading takes back.
CounterTrack::Verdict CounterTrack::judge_leap(const Case& at) const {
    using enum Verdict::Kind;
    const double value = at.reading.value;
    const double gain = value - level_.value;
    const double ratio = gain / (at.usual > 0 ? at.usual : std::max(CounterRules::doubtful, std::abs(level_.value)));
    if (ratio <= CounterRules::doubtful) return {rise, gain};
    const bool is_implausible = ratio > CounterRules::implausible;
    const double doubt = at.usual > 0 && ratio > CounterRules::impossible ? 0 : gain;
    double highest = -unknown;
    for (const Reading& later : at.later) highest = std::max(highest, later.value);
    if (highest < value) return is_implausible ? Verdict{hold, 0, doubt} : Verdict{rise, gain, gain};
    // The first reading may have been the glitch.
    if (!is_trusted_ && level_.value < value / 2)
        return is_implausible ? Verdict{jump, 0, doubt} : Verdict{rise, gain, gain};
    const bool stands_alone = is_implausible && highest - value < gain / CounterRules::implausible;
    return {rise, gain, stands_alone ? gain : 0};
}

bool CounterTrack::falls_back(const Case& at) const {
    const double half = (at.reading.value - level_.value) / 2;
    for (const Reading& later : at.later) {
        if (way_ahead(level_.value, later.value, at.wraps_at) < half) return true;
        // From there it may have come round by counting.
        if (later.value > at.reading.value + half && later.value < at.wraps_at) break;
    }
    return false;
}

// In an outage, a counter may have been reset or gone round unseen, and then have passed its old level.
double CounterTrack::hidden_in_outage(const Case& at, double rise) const {
    const double gap_s = to_seconds(at.reading.time - level_.time);
    const double most = pace_ * gap_s;
    if (rises_ < CounterRules::witnesses || gap_s <= CounterRules::outage_gaps * gap_s_ || most < at.reading.value)
        return 0;
    return std::max(0.0, (CounterRules::unseen * most) - rise);
}

bool CounterTrack::is_dip(const Case& at) const {
    const double drop = level_.value - at.reading.value;
    const double stride = stride_ > 0 ? stride_ : at.usual;
    if (drop <= stride && drop < at.reading.value) return true;
    return drop <= CounterRules::dip_share * std::abs(level_.value) &&
           (stride == 0 || drop <= CounterRules::doubtful * stride);
}

CounterTrack::Verdict CounterTrack::judge_drop(const Case& at) const {
    if (const auto verdict = judge_comeback(at)) return *verdict;
    if (!at.is_final) return {Verdict::Kind::wait};
    if (!is_dip(at)) return judge_restart(at);
    // The rise is hidden until the readings have passed the old level.
    const double hidden = is_low_ ? 0 : level_.value - at.reading.value + at.usual;
    return {Verdict::Kind::hold, 0, hidden + hidden_in_outage(at, 0)};
}

std::optional<CounterTrack::Verdict> CounterTrack::judge_comeback(const Case& at) const {
    const double ordinary = CounterRules::ordinary * usual_in(at.reading.time - level_.time);
    // A counter with a short range may start again and pass its old level, all by ordinary steps.
    bool counts_there = ordinary > 0 && std::min(at.wrap, std::abs(at.reading.value)) <= ordinary;
    Reading before = at.reading;
    for (const Reading& later : at.later) {
        const double step = later.value - before.value;
        counts_there = counts_there && step >= 0 && step <= CounterRules::ordinary * usual_in(later.time - before.time);
        before = later;
        const double beyond = later.value - level_.value;
        const double usual = usual_in(later.time - level_.time);
        if (beyond < 0 || (usual > 0 && beyond > CounterRules::implausible * usual)) continue;
        if (!counts_there || is_dip(at)) return Verdict{Verdict::Kind::skip};
        if (&later != at.later.data() || at.wrap <= ordinary) break;
        return Verdict{Verdict::Kind::hold, 0, level_.value + at.usual};
    }
    return std::nullopt;
}

CounterTrack::Verdict CounterTrack::judge_restart(const Case& at) const {
    using enum Verdict::Kind;
    const double value = at.reading.value;
    const double usual = at.usual > 0 ? at.usual : unknown;
    const double ordinary = CounterRules::ordinary * at.usual;
    const double plausible = CounterRules::implausible * usual;
    const bool may_have_wrapped =
        at.wrap != unknown && at.wrap <= std::min(plausible, std::max(at.wraps_at / 2, ordinary));
    const bool is_likelier_reset = value <= ordinary && at.wrap > CounterRules::doubtful * usual;
    if (may_have_wrapped && !is_likelier_reset) {
        const bool may_be_reset = at.wrap > CounterRules::unseen * usual;
        return {rise, at.wrap, (may_be_reset ? at.wrap : 0) + hidden_in_outage(at, at.wrap)};
    }
    const double unseen = (CounterRules::unseen * at.usual) + (may_have_wrapped ? at.wrap - value : 0);
    if (value < 0 || value > plausible) {
        // Another meter, or a glitch that goes on.
        const bool is_out_of_reach = !is_trusted_ || std::abs(value) > CounterRules::impossible * usual;
        return {restart, 0, unseen + (is_out_of_reach ? 0 : std::abs(value))};
    }
    const bool is_sure = is_trusted_ && !at.later.empty() && value <= ordinary;
    return {restart, value, unseen + (is_sure ? 0 : value)};
}

void CounterTrack::follow(const Reading& reading, const Verdict& verdict, Steps& steps) {
    using enum Verdict::Kind;
    if (verdict.kind == skip) return;
    const Reading before = level_;
    level_ = {reading.time, verdict.kind == hold ? before.value : reading.value};
    steps.push_back({before, level_, verdict.rise, verdict.doubt, rises_ >= CounterRules::settled_rises ? pace_ : 0});
    is_low_ = verdict.kind == hold;
    is_trusted_ = is_trusted_ || (verdict.kind != hold && reading.value != 0);
    const double gap_s = to_seconds(reading.time - before.time);
    const double last_gap_s = std::exchange(gap_s_, gap_s);
    if (verdict.kind == restart && former_.time == min_time) std::tie(former_, counted_) = std::pair(before, 0.0);
    if (verdict.kind == restart) counted_ += verdict.rise;
    if (verdict.kind == restart || level_.value == before.value) return;
    former_ = {min_time, null_real};
    if (verdict.kind != rise) return;

    // A rise that may be a glitch must not make the next one seem usual.
    const bool is_doubtful = verdict.doubt >= verdict.rise;
    const double shown = is_doubtful ? std::min(verdict.rise, CounterRules::ordinary * stride_) : verdict.rise;
    rises_ = std::min(rises_ + 1, CounterRules::settled_rises);
    // Nor must the rise in an outage, or between two readings that came in a rush.
    const bool is_outage = last_gap_s > 0 && gap_s > CounterRules::outage_gaps * last_gap_s;
    stride_ = std::max(CounterRules::fading * stride_, is_outage ? shown * last_gap_s / gap_s : shown);
    const bool is_rushed = gap_s * CounterRules::doubtful < last_gap_s && pace_ > 0;
    if (gap_s > 0 && !is_rushed) pace_ = std::max(CounterRules::fading * pace_, shown / gap_s);
}

}  // namespace decant
