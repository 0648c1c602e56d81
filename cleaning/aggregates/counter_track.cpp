#include "cleaning/aggregates/counter_track.h"

#include <algorithm>
#include <ranges>

#include "engine/data/quality.h"
#include "engine/health/habits.h"

namespace decant {
namespace {

struct CounterRules {
    // A rise is judged as a multiple of the most that is usual. These are round figures, fitted to no data.
    static constexpr double brisk = 1.25;        // Beyond it, a rise may be the end of a dip.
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

    static constexpr size_t most_falls = 4;        // That are remembered at once,
    static constexpr uint32_t fall_steps = 1'000;  // and for how long.
    static constexpr uint32_t stuck_steps = 8;     // A counter that rests for longer after a fall is taken to be idle.
    static constexpr double rounding = 1e-12;      // Of the level.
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

bool CounterTrack::can_use_made_up(const Reading& reading) const {
    if (!has_begun()) return true;
    const double gain = reading.value - level_.value;
    const double most = dip_.depth > 0 || !falls_.empty() ? CounterRules::brisk : CounterRules::ordinary;
    // A level line may be the one before a fall, or a held value.
    return is_settled() && !is_low_ && gain > 0 && gain <= most * pace_ * to_seconds(reading.time - level_.time);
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
        Verdict verdict = reading.value >= level_.value ? allow_for_dip(at, judge_rise(at)) : judge_drop(at);
        if (starts_by_going_round(at)) verdict = {at.is_final ? Verdict::Kind::rise : Verdict::Kind::wait, at.wrap};
        if (verdict.kind == Verdict::Kind::wait) return;
        if (is_wary_ && later.size() < CounterRules::witnesses && usual > 0 &&
            verdict.rise > CounterRules::doubtful * usual)
            verdict = {Verdict::Kind::hold, 0, std::max(verdict.doubt, verdict.rise)};
        follow(reading, verdict, steps);
        waiting_.erase(waiting_.begin());
    }
}

// A counter that wraps every few readings seems to leap and fall back, until its stride is known.
bool CounterTrack::starts_by_going_round(const Case& at) const {
    if (stride_ > 0 || at.wrap == 0 || 2 * at.wrap >= at.wraps_at || (at.is_final && at.later.size() < 2)) return false;
    double before = at.reading.value;
    return std::ranges::all_of(at.later, [&](const Reading& later) {
        const double step = way_ahead(std::exchange(before, later.value), later.value, at.wraps_at);
        return step <= CounterRules::ordinary * at.wrap && at.wrap <= CounterRules::ordinary * step;
    });
}

double CounterTrack::usual_in(Duration time) const {
    return std::max(stride_, pace_ * to_seconds(time));
}

CounterTrack::Verdict CounterTrack::judge_rise(const Case& at) const {
    using enum Verdict::Kind;
    const double gain = at.reading.value - level_.value;
    if (gain <= CounterRules::ordinary * usual_in(at.reading.time - level_.time)) return judge_ordinary(at);
    if (falls_back(at)) return {skip};
    if (!at.is_final) return {wait};
    if (const auto verdict = judge_return(at)) return *verdict;

    const double beyond = at.reading.value - former_.value;
    const double since_former =
        std::max(at.usual, former_.time == min_time ? 0 : usual_in(at.reading.time - former_.time));
    if (beyond >= 0 && beyond < gain / 2 && (since_former == 0 || beyond <= CounterRules::implausible * since_former))
        return {jump, std::max(0.0, beyond - counted_), gain <= CounterRules::implausible * at.usual ? gain : beyond,
                true};
    Verdict leap = judge_leap(at);
    // It may be a part of the way back, or the whole way from a reset.
    if (!falls_.empty() && leap.kind == rise) {
        const Fall& fall = falls_.back();
        const bool fits = fall.is_to_zero ? gain >= fall.depth &&
                                                gain - fall.depth <= CounterRules::ordinary * (at.usual + fall.usual)
                                          : gain * CounterRules::doubtful >= fall.depth;
        if (fits) leap.doubt = std::max(leap.doubt, std::min(gain, fall.depth + fall.usual));
    }
    return leap;
}

CounterTrack::Verdict CounterTrack::judge_ordinary(const Case& at) const {
    using enum Verdict::Kind;
    const double gain = at.reading.value - level_.value;
    if (gain == 0) {
        const bool may_be_stuck = former_.time != min_time && !falls_.empty() && !falls_.back().is_to_zero &&
                                  falls_.back().age < CounterRules::stuck_steps;
        return {rise, 0, may_be_stuck ? at.usual : 0};
    }
    const double hidden = hidden_in_outage(at, gain);
    const Fall undone = falls_within(gain);
    if (undone.depth == 0 || undone.is_to_zero) return {rise, gain, hidden};
    // An outage is long enough to hide the way back.
    if (gain <= CounterRules::brisk * at.usual) return {rise, gain, hidden + undone.depth + undone.usual};
    return {jump, std::max(0.0, gain - undone.depth - undone.counted), hidden + gain, true};
}

// A leap by as much as the counter fell, and by what it has gained unseen.
std::optional<CounterTrack::Verdict> CounterTrack::judge_return(const Case& at) const {
    const double gain = at.reading.value - level_.value;
    const Fall undone = falls_within(gain);
    if (undone.depth == 0 || at.usual == 0) return std::nullopt;
    const bool is_out_of_reach = undone.depth > CounterRules::implausible * at.usual;
    // A counter that is reset every day may well gain as much again.
    if (undone.is_to_zero && !is_out_of_reach) return std::nullopt;
    const double excess = std::max(0.0, gain - undone.depth);
    const bool fits = excess <= CounterRules::ordinary * (at.usual + undone.usual);
    if (!fits && excess > CounterRules::ordinary * usual_in(at.reading.time - undone.from)) return std::nullopt;
    // Much of the excess was gained in earlier steps.
    return Verdict{Verdict::Kind::jump, std::max(0.0, excess - undone.counted), fits || is_out_of_reach ? excess : gain,
                   true};
}

// The newest falls that this gain can undo, as one.
CounterTrack::Fall CounterTrack::falls_within(double gain) const {
    const double reach = gain + (CounterRules::rounding * (gain + std::abs(level_.value)));
    Fall all;
    for (const Fall& fall : falls_ | std::views::reverse) {
        if (all.depth + fall.depth > reach) break;
        all = {fall.from, all.depth + fall.depth, all.counted + fall.counted, all.usual + fall.usual,
               all.is_to_zero || fall.is_to_zero};
    }
    return all;
}

// The steps that end a dip have some of the rise of those before them.
CounterTrack::Verdict CounterTrack::allow_for_dip(const Case& at, Verdict verdict) const {
    if (dip_.depth == 0 || verdict.kind != Verdict::Kind::rise) return verdict;
    const double shown = at.reading.value - (is_low_ ? dip_.last : level_.value);
    verdict.is_return = shown > CounterRules::brisk * at.usual && shown >= dip_.depth;
    if (!is_low_ && !verdict.is_return) return verdict;
    const double late = is_low_ ? usual_in(at.reading.time - dip_.from) : dip_.depth + at.usual;
    const double still_hidden = is_low_ ? std::min(level_.value - dip_.last, at.usual) : 0;
    verdict.doubt += std::max(std::min(verdict.rise, late), still_hidden);
    return verdict;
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
    // An error code repeats exactly, which confirms nothing.
    const bool is_stuck = highest == value && at.usual > 0 && ratio > CounterRules::impossible &&
                          (is_marker(value) || (is_trusted_ && gain > std::abs(level_.value)));
    if (highest < value || is_stuck)
        return is_implausible ? Verdict{hold, 0, std::max(doubt, at.usual)} : Verdict{rise, gain, gain};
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
    return is_dip(at) ? judge_dip(at) : judge_restart(at);
}

// The rise is hidden until the readings have passed the old level.
CounterTrack::Verdict CounterTrack::judge_dip(const Case& at) const {
    double hidden = level_.value - at.reading.value + at.usual;
    if (is_low_ && dip_.depth == 0)
        hidden = 0;
    else if (is_low_)
        hidden = std::max(at.reading.value - dip_.last, dip_.age < CounterRules::stuck_steps ? at.usual : 0);
    return {Verdict::Kind::hold, 0, hidden + hidden_in_outage(at, 0)};
}

// `later[back]` has the old level. If it got there by counting, and counts on, the readings are still too low.
CounterTrack::Verdict CounterTrack::judge_short_dip(const Case& at, size_t back) const {
    using enum Verdict::Kind;
    Reading before = at.reading;
    for (const Reading& later : at.later.first(back + 1)) {
        const double step = later.value - before.value;
        if (step <= 0 || step > CounterRules::brisk * usual_in(later.time - before.time)) return {skip};
        before = later;
    }
    if (back + 1 < at.later.size()) return at.later[back + 1].value > before.value ? judge_dip(at) : Verdict{skip};
    return at.is_final ? judge_dip(at) : Verdict{wait};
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
        if (is_dip(at)) return judge_short_dip(at, static_cast<size_t>(&later - at.later.data()));
        if (!counts_there) return Verdict{Verdict::Kind::skip};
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

void CounterTrack::remember_falls(const Reading& reading, const Verdict& verdict) {
    using enum Verdict::Kind;
    const double drop = level_.value - reading.value;
    if (verdict.is_return && verdict.kind == jump) {
        const Time from = falls_within(-drop).from;
        std::erase_if(falls_, [&](const Fall& fall) { return from != min_time && fall.from >= from; });
    }
    for (Fall& fall : falls_) ++fall.age;
    std::erase_if(falls_, [](const Fall& fall) { return fall.age > CounterRules::fall_steps; });
    if (verdict.kind == restart) {
        if (falls_.size() >= CounterRules::most_falls) falls_.erase(falls_.begin());
        const double usual = usual_in(reading.time - level_.time);
        falls_.push_back(
            {level_.time, drop, verdict.rise, usual, std::abs(reading.value) <= CounterRules::ordinary * usual});
    }
    if (verdict.kind == hold && drop > 0) {
        if (!is_low_ || dip_.depth == 0) dip_ = {level_.time, drop};
        dip_.last = reading.value;
        dip_.age = std::min(dip_.age + 1, CounterRules::stuck_steps);
    } else if (verdict.is_return || (dip_.depth > 0 && ++dip_.age > CounterRules::fall_steps)) {
        dip_ = {};
    }
}

void CounterTrack::follow(const Reading& reading, const Verdict& verdict, Steps& steps) {
    using enum Verdict::Kind;
    if (verdict.kind == skip) return;
    remember_falls(reading, verdict);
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
    if (verdict.kind != rise || (verdict.is_return && stride_ > 0)) return;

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
