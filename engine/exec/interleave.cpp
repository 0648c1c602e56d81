#include "engine/exec/interleave.h"

namespace decant {
namespace {

using Tasks = std::vector<std::function<void()>>;

// Each `pick` gives one part of a batch.
struct Interleaving {
    std::span<const Batch* const> batches;
    std::span<const RowRange> ranges;
    size_t rows;
    Batch& to;

    void copy_ranges(const auto& sources, auto* out) const {
        for (const auto [batch, begin, end] : ranges)
            for (uint32_t row = begin; row < end; ++row) *out++ = sources[batch][row];
    }

    void copy_values(const auto& pick) const {
        std::vector<decltype(pick(std::as_const(to)).data())> sources;
        for (const Batch* batch : batches) sources.push_back(pick(*batch).data());
        pick(to).resize(rows);
        copy_ranges(sources, pick(to).data());
    }

    void copy_series(const auto& pick) const {
        const auto& first = pick(*batches[ranges.front().batch])[ranges.front().begin];
        pick(to).fill(first);
        if (std::ranges::all_of(batches, [&](const Batch* its) { return its->empty() || pick(*its).is_all(first); }))
            return;
        std::vector<decltype(pick(to).view())> sources;
        for (const Batch* batch : batches) sources.push_back(pick(*batch).view());
        copy_ranges(sources, pick(to).spread(rows).data());
    }

    // Parts are tasks of their own, so that the threads end together.
    void plan_head(Tasks& tasks) const {
        const auto plan = [&](auto part) {
            tasks.emplace_back([this, part] { copy_values([&](auto& batch) -> auto& { return batch.*part; }); });
        };
        plan(&Batch::times);
        plan(&Batch::sensors);
        plan(&Batch::states);
        for (const auto& part : timing_parts)
            tasks.emplace_back([this, &part] { copy_series([&](auto& batch) -> auto& { return batch.*part.first; }); });
    }

    void plan_column(size_t field, Tasks& tasks) const {
        tasks.emplace_back([this, field] { copy_column(field); });
        if (to.columns[field].type != Type::real) return;
        Quality::for_each_series([&](auto part) {
            tasks.emplace_back([this, field, part] {
                copy_series([&](auto& batch) -> auto& { return batch.columns[field].quality.*part; });
            });
        });
    }

    void copy_column(size_t field) const {
        Column& column = to.columns[field];
        if (column.type == Type::text) {
            for (const auto [batch, begin, end] : ranges)
                for (uint32_t row = begin; row < end; ++row)
                    column.texts.push_back(batches[batch]->columns[field].texts[row]);
        } else if (column.type != Type::real) {
            copy_values([&](auto& batch) -> auto& { return batch.columns[field].ints; });
        } else {
            copy_values([&](auto& batch) -> auto& { return batch.columns[field].reals; });
        }
    }
};

}  // namespace

void interleave(std::span<const Batch* const> batches, std::span<const RowRange> ranges, Batch& to, WorkerPool& pool) {
    if (ranges.empty()) return;
    size_t rows = 0;
    for (const RowRange& range : ranges) rows += range.end - range.begin;
    const Interleaving work{batches, ranges, rows, to};
    Tasks tasks;
    work.plan_head(tasks);
    for (size_t field = 0; field < to.columns.size(); ++field) work.plan_column(field, tasks);
    pool.run(tasks.size(), [&](size_t task) { tasks[task](); });
}

}  // namespace decant
