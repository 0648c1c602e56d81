// `increase`, from the readings that a window has when it closes. A rise goes to the window of the reading that shows
// it. For a COUNTER in windows of time, see shared_increase.cpp.
#include "cleaning/aggregates/accumulators.h"
#include "cleaning/aggregates/counter_track.h"
#include "cleaning/aggregates/departed.h"
#include "cleaning/aggregates/gaps.h"

namespace decant {
namespace {

// Steps that follow each other, of which only the sums are still known.
struct CounterRun {
    Reading first{};
    Reading last{};
    double rise = 0;
    double drops = 0;
    double doubt = 0;

    static CounterRun of(const CounterStep& step) {
        return {step.from, step.to, step.rise, step.to.value < step.from.value ? 1.0 : 0.0, step.doubt};
    }
    void extend(const CounterRun& later) {
        last = later.last;
        rise += later.rise;
        drops += later.drops;
        doubt += later.doubt;
    }
    // 3 to 7 were sums for `time_avg`.
    void persist(Archive& archive) { archive(1, first, 2, last, 8, rise, 9, drops, 10, doubt); }
};

// Stands in for most of a pane's readings once there are too many. Runs end at the widest gaps, where some may yet
// come.
struct CounterSummary {
    std::vector<CounterRun> runs;  // In order of time.
    double doubt = 0;              // From readings that came for the inside of a run.
    Moments moments;

    void persist(Archive& archive) { archive(1, runs, 3, doubt, 4, moments); }
};

// Takes a track through readings and runs, and gathers its steps.
struct CounterWalk {
    CounterTrack track;
    double wraps_at;
    std::vector<CounterRun> runs{};
    double doubt = 0;
    CounterTrack::Steps steps{};

    void add(const Reading& reading) {
        track.add(reading, wraps_at, steps);
        gather();
    }
    void settle() {
        track.settle(wraps_at, steps);
        gather();
    }
    void add(const CounterRun& run) {
        if (run.first.time > track.newest()) add(run.first);
        settle();
        runs.push_back(run);
        track.move_to(run.last);
    }
    // A counter that only rose has the same increase with a reading more.
    void add_inside(const CounterRun& run, double value) {
        if (run.drops > 0 || value < run.first.value || value > run.last.value)
            doubt = std::max({doubt, std::abs(value), std::abs(run.first.value), std::abs(run.last.value)});
    }
    void gather() {
        for (const CounterStep& step : steps) runs.push_back(CounterRun::of(step));
        steps.clear();
    }
    [[nodiscard]] CounterRun sum(Time after = min_time) const {
        CounterRun all;
        for (const CounterRun& run : runs)
            if (run.last.time > after) all.extend(run);
        return all;
    }
    // A step that passes over glitches on both sides of `edge` may have gained this much before it.
    [[nodiscard]] double gained_before(Time edge) const {
        for (const CounterRun& run : runs)
            if (run.first.time < edge && edge < run.last.time)
                return std::min(run.rise, std::max(track.usual_in(edge - run.first.time),
                                                   run.rise * to_seconds(edge - run.first.time) /
                                                       to_seconds(run.last.time - run.first.time)));
        return 0;
    }
};

// State from before there were tracks has only the last reading.
void resume(CounterTrack& track, const Memory& memory) {
    if (!track.has_begun() && memory.last_time != min_time) track.move_to({memory.last_time, memory.last});
}

// Each sensor's track, as of the start of its next window.
class CounterPasts {
public:
    CounterTrack& of(SensorId owner, std::string_view key) {
        if (owner >= tracks_.size()) tracks_.resize(owner + 1);
        if (!tracks_[owner].has_begun()) tracks_[owner] = departed_.take(key).value_or(CounterTrack());
        return tracks_[owner];
    }
    void forget(SensorId owner, std::string_view key, const Memory& memory) {
        CounterTrack track = owner < tracks_.size() ? std::exchange(tracks_[owner], {}) : CounterTrack();
        resume(track, memory);
        if (track.has_begun()) departed_.keep(key, std::move(track));
    }
    void persist(Archive& archive) { archive(1, tracks_, 2, departed_); }

private:
    std::vector<CounterTrack> tracks_;
    Departed<CounterTrack> departed_;
};

class Increase {
public:
    static constexpr std::string_view quality_rule =
        "the errors of the values at both ends and before each reset, what readings missing at an end put off, and "
        "what "
        "a reset or an unconfirmed reading leaves open";
    using Pasts = CounterPasts;

    void add(const Sample& sample, size_t capacity, double wraps_at) {
        if (points_.size() >= (summary_.empty() ? capacity : capacity / 2)) [[unlikely]]
            sum_up(capacity, wraps_at);
        points_.push_back({sample.time, sample.measurement.value});
        if (sample.measurement.completeness == 0) [[unlikely]]
            made_up_.push_back(sample.time);
    }
    void merge(const Increase& other) {
        points_.insert(points_.end(), other.points_.begin(), other.points_.end());
        made_up_.insert(made_up_.end(), other.made_up_.begin(), other.made_up_.end());
        if (other.summary_.empty()) return;
        summary_.resize(1);
        std::ranges::copy(other.summary_[0].runs, std::back_inserter(summary_[0].runs));
        summary_[0].doubt += other.summary_[0].doubt;
        summary_[0].moments.merge(other.summary_[0].moments);
    }
    // A reading on the edge ends the step that lies in this window.
    void end_with(const Increase& next, Time edge) {
        std::ranges::copy_if(next.points_, std::back_inserter(points_),
                             [&](const Reading& point) { return point.time == edge; });
        if (std::ranges::count(next.made_up_, edge) > 0) made_up_.push_back(edge);
    }

    Estimate finish(const Evidence& evidence, CounterTrack& past) {
        resume(past, evidence.memory);
        // The clock was wrong, and has gone back.
        if (past.newest() > evidence.facts.span.end) past = {};
        const Time seen_until = past.newest();
        // The window before has counted the readings that still waited, as well as it could.
        CounterWalk before{past, evidence.parameter};
        before.settle();
        CounterWalk walk{past, evidence.parameter};
        go_through(walk, seen_until, [&](Time time) {
            if (time < evidence.facts.next_start) past = walk.track;
        });
        walk.settle();

        const CounterRun own = walk.sum(seen_until);
        const double revision = walk.sum().rise - own.rise - before.sum().rise;
        const double total = std::max(0.0, own.rise + revision);
        Estimate estimate = weighted_sum(total, 2 + own.drops, 2 + own.drops, evidence);
        const double rounding = 1e-12 * (own.rise + std::abs(own.last.value));
        const double doubt = own.doubt + walk.doubt + walk.gained_before(seen_until) +
                             (std::abs(revision) > rounding ? std::abs(revision) : 0);
        estimate.lasting += evidence.level.variance(doubt + (summary_.empty() ? 0 : summary_[0].doubt));
        const Time first = walk.runs.empty() ? walk.track.newest() : walk.runs.front().first.time;
        allow_for_ends(estimate, {seen_until != min_time ? seen_until : first, walk.track.newest()}, walk, evidence);
        return estimate;
    }

    void persist(Archive& archive) { archive(1, points_, 2, summary_, 3, made_up_); }

private:
    // So many readings stay at each end of a pane, since it takes those of the next pane to judge them.
    static constexpr size_t kept_at_ends = 8;

    void go_through(CounterWalk& walk, Time after, const auto& passed) {
        if (!std::ranges::is_sorted(points_, {}, &Reading::time)) std::ranges::stable_sort(points_, {}, &Reading::time);
        std::ranges::sort(made_up_);
        auto point = std::ranges::upper_bound(points_, after, {}, &Reading::time);
        const auto add_until = [&](Time end) {
            for (; point != points_.end() && point->time <= end; ++point) {
                const bool is_made_up = std::ranges::binary_search(made_up_, point->time);
                if (is_made_up) walk.track.beware();
                if (!is_made_up || walk.track.can_use_made_up(*point)) walk.add(*point);
                passed(point->time);
            }
        };
        for (const CounterRun& run : summary_.empty() ? std::span<CounterRun>() : std::span(summary_[0].runs)) {
            add_until(run.first.time);
            walk.add(run);
            passed(run.last.time);
            for (; point != points_.end() && point->time < run.last.time; ++point) walk.add_inside(run, point->value);
        }
        add_until(max_time);
    }

    [[gnu::noinline]] void sum_up(size_t capacity, double wraps_at) {
        CounterWalk walk{{}, wraps_at};
        go_through(walk, min_time, [](Time /*time*/) {});
        summary_.resize(1);
        CounterSummary& summary = summary_[0];
        summary.doubt = std::max(summary.doubt, walk.doubt);
        // The newest stay, so that a reading that is a little late still finds its place among them.
        const auto newest = points_.end() - static_cast<ptrdiff_t>(std::max(kept_at_ends, capacity / 8));
        Window middle{points_[kept_at_ends].time, newest->time};
        if (!summary.runs.empty())
            middle = {std::min(middle.start, summary.runs.front().first.time),
                      std::max(middle.end, summary.runs.back().last.time + 1)};
        const auto is_outside = [&](const CounterRun& run) {
            return run.first.time < middle.start || run.last.time >= middle.end;
        };
        std::erase_if(walk.runs, is_outside);
        summary.runs = joined(walk.runs, summary.runs, std::clamp<size_t>(capacity / 32, 2, 64));
        const auto is_used_up = [&](const Reading& point) {
            return !summary.runs.empty() && point.time >= summary.runs.front().first.time &&
                   point.time <= summary.runs.back().last.time;
        };
        for (const Reading& point : points_)
            if (is_used_up(point)) summary.moments.add(point.time, point.value);
        std::erase_if(points_, is_used_up);
        // Readings of one instant, or glitches, may have left no step to sum up.
        if (points_.size() > (2 * kept_at_ends) + (capacity / 8))
            points_.erase(points_.begin() + kept_at_ends,
                          points_.end() - static_cast<ptrdiff_t>(std::max(kept_at_ends, capacity / 8)));
        points_.shrink_to_fit();
        std::erase_if(made_up_,
                      [&](Time time) { return !std::ranges::binary_search(points_, time, {}, &Reading::time); });
        made_up_.erase(std::ranges::unique(made_up_).begin(), made_up_.end());
    }

    // Leaves out the widest of the new steps, whose ends then become those of two runs.
    static std::vector<CounterRun> joined(const std::vector<CounterRun>& parts, const std::vector<CounterRun>& old,
                                          size_t most) {
        const auto gap_of = [&](size_t i) -> Duration {
            const bool is_old = std::ranges::binary_search(old, parts[i].first.time, {},
                                                           [](const CounterRun& run) { return run.first.time; }) &&
                                std::ranges::binary_search(old, parts[i].last.time, {},
                                                           [](const CounterRun& run) { return run.last.time; }) &&
                                parts[i].first.time < parts[i].last.time;
            return is_old || i == 0 || i + 1 == parts.size() ? 0 : parts[i].last.time - parts[i].first.time;
        };
        std::vector<Duration> gaps(most, 0);
        for (size_t i = 0; i < parts.size(); ++i) gaps.push_back(gap_of(i));
        const auto widest_joined = gaps.begin() + static_cast<ptrdiff_t>(most - 1);
        std::ranges::nth_element(gaps, widest_joined, std::greater());
        std::vector<CounterRun> runs;
        for (size_t i = 0; i < parts.size(); ++i) {
            if (runs.empty())
                runs.push_back(parts[i]);
            else if (gap_of(i) > *widest_joined)
                runs.push_back({parts[i].last, parts[i].last});
            else
                runs.back().extend(parts[i]);
        }
        return runs;
    }

    // How the total grew in time.
    [[nodiscard]] Moments course_of(const CounterWalk& walk) const {
        if (!summary_.empty()) return summary_[0].moments;
        Moments course;
        double total = 0;
        for (const CounterRun& run : walk.runs) course.add(run.last.time, total += run.rise);
        if (walk.runs.empty()) course.add(walk.track.newest(), 0);
        return course;
    }

    void allow_for_ends(Estimate& estimate, Window covered, const CounterWalk& walk, const Evidence& evidence) const {
        const Moments course = course_of(walk);
        const WindowFacts& facts = evidence.facts;
        const Window span = facts.span;
        const double covered_s = to_seconds(covered.end - covered.start);
        const double at_end_s = whole_periods_s(span.end - covered.end, facts);
        // By how much the time that the increase covers is longer than it would be with every reading.
        const double surplus_s = facts.by_rows ? 0
                                               : whole_periods_s(span.start - covered.start, facts) -
                                                     whole_periods_s(covered.start - span.start, facts) - at_end_s;
        const Blocks blocks = blocks_of(course, bend_of(course, evidence), evidence);
        // The rate in the time that is missed at either end may have been another.
        const auto of_block = [&](double missed_s) {
            if (facts.by_rows || missed_s * second <= 2 * facts.period_ns) return 0.0;
            // A change of rate that is too slow to show as a bend still counts in a long gap.
            constexpr double slow_change = 0.01;
            const double share = missed_s / to_seconds(span.end - span.start);
            const double made_up = covered_s > 0 ? estimate.value * missed_s / covered_s : 0;
            return (blocks.of_change(share) * std::max(1.0, 4 * share)) + squared(slow_change * made_up);
        };
        estimate.from_gaps = of_block(at_end_s) + of_block(std::abs(surplus_s + at_end_s));
        if (surplus_s == 0) return;
        if (covered_s == 0) {
            const double usual = walk.track.usual_in(span.end - span.start);
            estimate.from_gaps = usual > 0 ? evidence.level.variance(usual) : unknown;
            return;
        }
        const double surplus = surplus_s / covered_s;
        // What is made up from the rate has the rate's noise too.
        const double noise = estimate.variance * squared(std::max(1.0, 1 - surplus));
        estimate.from_gaps =
            evidence.level.shifted(noise + estimate.from_gaps, estimate.value * surplus) - estimate.variance;
    }

    std::vector<Reading> points_;
    std::vector<Time> made_up_;            // The times of those points that were not measured.
    std::vector<CounterSummary> summary_;  // One at most.
};

}  // namespace

AggregateKind increase_aggregate() {
    return aggregate_of<Increase>(
        {.name = "increase", .stores_values = true, .ends_on_edge = true, .kernel = Kernel::ends});
}

}  // namespace decant
