// `time_avg` of STEPS: each level counts for as long as it holds, from the window's start to its end.
#include "cleaning/aggregates/accumulators.h"
#include "cleaning/aggregates/gaps.h"

namespace decant {
namespace {

// Levels that follow each other. A null level counts for nothing.
struct Staircase {
    Reading first{min_time, null_real};
    Reading last{min_time, null_real};
    double area = 0;  // In seconds times their unit.
    double seconds = 0;
    double squared_seconds = 0;
    double squared_doubt = 0;  // Of the area, since a change may have come at any time in a gap.
    double least = unknown;
    double most = -unknown;

    static Staircase of(const Reading& level) {
        return {.first = level,
                .last = level,
                .least = std::fmin(unknown, level.value),
                .most = std::fmax(-unknown, level.value)};
    }
    void extend(const Staircase& later, double period_ns) {
        if (later.last.time == min_time) return;
        if (last.time == min_time) {
            *this = later;
            return;
        }
        if (const double held_s = to_seconds(later.first.time - last.time); !is_null(last.value) && held_s > 0) {
            area += last.value * held_s;
            seconds += held_s;
            squared_seconds += squared(held_s);
            const double missed_s =
                period_ns > 0 ? (std::round(held_s * second / period_ns) - 1) * period_ns / second : 0;
            if (missed_s > 0 && !is_null(later.first.value))
                squared_doubt += squared((later.first.value - last.value) * missed_s);
        }
        for (const auto sum :
             {&Staircase::area, &Staircase::seconds, &Staircase::squared_seconds, &Staircase::squared_doubt})
            this->*sum += later.*sum;
        least = std::min(least, later.least);
        most = std::max(most, later.most);
        last = later.last;
    }
    void persist(Archive& archive) {
        archive(1, first, 2, last, 3, area, 4, seconds, 5, squared_seconds, 6, squared_doubt, 7, least, 8, most);
    }
};

class HeldAverage {
public:
    static constexpr std::string_view quality_rule =
        "as avg, with each level weighted by the time that it holds; a change in a gap may have come earlier";

    void add(const Sample& sample, size_t capacity) {
        if (levels_.size() >= capacity / 8) [[unlikely]]
            sum_up();
        levels_.push_back(Staircase::of({sample.time, sample.measurement.value}));
    }
    void add_null(const Sample& sample, size_t capacity) {
        if (ends_a_step(sample.measurement)) add(sample, capacity);
    }
    void merge(const HeldAverage& other) {
        levels_.insert(levels_.end(), other.levels_.begin(), other.levels_.end());
        misplaced_ += other.misplaced_;
    }

    Estimate finish(const Evidence& evidence) {
        const WindowFacts& facts = evidence.facts;
        Memory& memory = evidence.memory;
        const double period_ns = evidence.in_band > 0 || evidence.tally.unwanted > 0 ? 0 : facts.period_ns;
        sort();
        Staircase all;
        if (!facts.by_rows && memory.last_time != min_time && memory.last_time <= facts.span.start)
            all = Staircase::of({facts.span.start, memory.last});
        for (const Staircase& part : levels_) {
            all.extend(part, period_ns);
            if (part.last.time < facts.next_start)
                std::tie(memory.last_time, memory.last) = std::pair(part.last.time, part.last.value);
        }
        if (all.last.time == min_time) return {};
        const Time end = facts.by_rows ? all.last.time + static_cast<Duration>(facts.period_ns) : facts.span.end;
        // Readings that are missing at the end may have had any level that has been seen.
        const double missed_s = facts.by_rows || period_ns == 0 ? 0 : whole_periods_s(end - 1 - all.last.time, facts);
        all.extend(Staircase::of({end, all.last.value}), 0);
        if (all.seconds == 0)
            return is_null(all.last.value) ? Estimate{} : weighted_sum(all.last.value, 1, 1, evidence);
        const double mean = all.area / all.seconds;
        Estimate estimate{.value = mean};
        if (evidence.tally.used > 0)
            estimate = weighted_sum(mean, 1, all.squared_seconds / squared(all.seconds), evidence);
        const double at_end = is_null(all.last.value) ? 0 : (all.most - all.least) * missed_s;
        estimate.from_gaps =
            evidence.level.variance((std::sqrt(all.squared_doubt) + at_end + misplaced_) / all.seconds);
        return estimate;
    }

    void persist(Archive& archive) { archive(1, levels_, 2, misplaced_); }

private:
    void sort() {
        std::ranges::stable_sort(levels_, {}, [](const Staircase& part) { return part.first.time; });
        // A level that came for the inside of a staircase cannot be put in its place.
        std::vector<Staircase> placed;
        for (const Staircase& part : levels_) {
            if (placed.empty() || part.first.time >= placed.back().last.time) {
                placed.push_back(part);
                continue;
            }
            const Staircase& around = placed.back();
            const double range = std::max(around.most, part.most) - std::min(around.least, part.least);
            if (range > 0) misplaced_ += range * std::sqrt(around.squared_seconds);
        }
        levels_ = std::move(placed);
    }

    // The newer half stays, so that a reading that is a little late still finds its place.
    [[gnu::noinline]] void sum_up() {
        sort();
        const auto end = levels_.begin() + static_cast<ptrdiff_t>((levels_.size() + 1) / 2);
        for (auto part = levels_.begin() + 1; part != end; ++part) levels_.front().extend(*part, 0);
        levels_.erase(levels_.begin() + 1, end);
    }

    std::vector<Staircase> levels_;
    double misplaced_ = 0;  // What the area may be off by.
};

}  // namespace

AggregateKind held_average() {
    return aggregate_of<HeldAverage>(
        {.name = "time_avg", .signal = SignalKind::steps, .stores_values = true, .lineage = Lineage::Kind::mean});
}

}  // namespace decant
