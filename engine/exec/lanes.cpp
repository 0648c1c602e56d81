#include "engine/exec/lanes.h"

#include "engine/base/check.h"
#include "engine/base/collect.h"

namespace decant {
namespace {

// Fills one part of a batch with the same part of the lanes' rows, which `pick` gives. No range is empty.
struct Interleaving {
    const std::deque<Lane>& lanes;
    std::span<const RowRange> ranges;
    size_t rows;

    void copy_ranges(const auto& sources, auto* out) const {
        for (const auto [lane, begin, end] : ranges)
            for (uint32_t row = begin; row < end; ++row) *out++ = sources[lane][row];
    }

    template <class T>
    void fill(std::vector<T>& to, const auto& pick) const {
        to.resize(rows);
        copy_ranges(collect(lanes, [&](const Lane& lane) { return pick(lane.out).data(); }), to.data());
    }

    template <class T>
    void fill(SeriesOf<T>& to, const auto& pick) const {
        const T& first = pick(lanes[ranges.front().lane].out)[ranges.front().begin];
        to.fill(first);
        const auto agrees = [&](const Lane& lane) { return lane.out.empty() || pick(lane.out).is_all(first); };
        if (std::ranges::all_of(lanes, agrees)) return;
        copy_ranges(collect(lanes, [&](const Lane& lane) { return pick(lane.out).view(); }), to.spread(rows).data());
    }

    void fill(Texts& to, const auto& pick) const {
        for (const auto [lane, begin, end] : ranges) {
            const Texts& from = pick(lanes[lane].out);
            for (uint32_t row = begin; row < end; ++row) to.push_back(from[row]);
        }
    }
};

// Each part of the batch is a task of its own, so that the threads end together.
void interleave(const std::deque<Lane>& lanes, std::span<const RowRange> ranges, Batch& to, WorkerPool& pool) {
    if (ranges.empty()) return;
    Interleaving work{lanes, ranges, 0};
    for (const RowRange& range : ranges) work.rows += range.end - range.begin;
    std::vector<std::function<void()>> tasks;
    const auto plan = [&](auto pick) { tasks.emplace_back([&work, &to, pick] { work.fill(pick(to), pick); }); };
    plan(std::mem_fn(&Batch::times));
    plan(std::mem_fn(&Batch::sensors));
    plan(std::mem_fn(&Batch::states));
    for (const auto& part : timing_parts) plan(std::mem_fn(part.first));
    for (size_t field = 0; field < to.columns.size(); ++field) {
        const Type type = to.columns[field].type;
        if (type == Type::text) {
            plan([field](auto& batch) -> auto& { return batch.columns[field].texts; });
        } else if (type != Type::real) {
            plan([field](auto& batch) -> auto& { return batch.columns[field].ints; });
        } else {
            plan([field](auto& batch) -> auto& { return batch.columns[field].reals; });
            Quality::for_each_series([&](auto part) {
                plan([field, part](auto& batch) -> auto& { return batch.columns[field].quality.*part; });
            });
        }
    }
    pool.run(tasks.size(), [&](size_t task) { tasks[task](); });
}

}  // namespace

void LaneSplit::split(const Batch& batch) {
    // Neighbours stay together where there are enough, since their states lie side by side.
    const size_t each = batch.keys->id_bound() / (2 * lanes());
    shift_ = static_cast<uint32_t>(std::bit_width(std::clamp<size_t>(each, 1, 16))) - 1;
    for (std::vector<Run>& runs : runs_) runs.clear();
    all_runs_.clear();
    const std::span<const SensorId> sensors = batch.sensors;
    for (uint32_t begin = 0, end = 0; begin < sensors.size(); begin = end) {
        const size_t lane = lane_of(sensors[begin]);
        while (end < sensors.size() && lane_of(sensors[end]) == lane) ++end;
        runs_[lane].push_back(all_runs_.emplace_back(Run{begin, end}));
    }
}

void Lane::reject(Reason /*reason*/, const std::function<std::string()>& /*detail*/, const Schema& /*schema*/,
                  const Batch& /*batch*/, size_t /*row*/) {
    check(false, "a stage that workers share rejects nothing");
}

std::vector<RowRange> Lane::in_order(const std::deque<Lane>& lanes, const LaneSplit& split, const Batch& input) {
    std::vector<std::pair<const Deadline*, uint32_t>> deadlines;
    std::vector<const Gain*> next_gains;
    for (uint32_t number = 0; const Lane& lane : lanes) {
        for (const Deadline& met : lane.of_deadlines_) deadlines.emplace_back(&met, number);
        next_gains.push_back(lane.of_rows_.data());
        ++number;
    }
    std::ranges::stable_sort(deadlines, {},
                             [](const auto& met) { return std::tie(met.first->row, met.first->time, met.first->key); });

    std::vector<RowRange> ranges;
    ranges.reserve(split.all_runs().size() + (2 * deadlines.size()));
    auto met = deadlines.begin();
    for (auto [row, end] : split.all_runs()) {
        const auto lane = static_cast<uint32_t>(split.lane_of(input.sensors[row]));
        while (row < end) {
            for (; met != deadlines.end() && met->first->row == row; ++met)
                ranges.push_back({met->second, met->first->gain.begin, met->first->gain.end});
            const uint32_t unbroken = (met != deadlines.end() ? std::min(end, met->first->row) : end) - row;
            ranges.push_back({lane, next_gains[lane]->begin, next_gains[lane][unbroken - 1].end});
            next_gains[lane] += unbroken;
            row += unbroken;
        }
    }
    std::erase_if(ranges, [](const RowRange& range) { return range.begin == range.end; });
    return ranges;
}

void Lane::merge(std::deque<Lane>& lanes, const LaneSplit& split, const Batch& input, Batch& to, RowRejects& notices,
                 WorkerPool& pool) {
    interleave(lanes, in_order(lanes, split, input), to, pool);
    for (Lane& lane : lanes) {
        lane.out.clear();
        lane.marked_ = 0;
        lane.of_rows_.clear();
        lane.of_deadlines_.clear();
        for (const HealthNotice& notice : std::exchange(lane.notices_, {})) notices.notice(notice);
        for (const auto& [key, column, before, now] : lane.changes_) notices.count({key, column, before, now});
        lane.changes_.clear();
    }
}

}  // namespace decant
