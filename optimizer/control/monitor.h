// How the last rows of a running query have kept its limits.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "optimizer/replay/figures.h"

namespace decant {

struct Compliance {
    double figure = null_real;  // The quantile that the limit is held against.
    double rows = 0;
    double kept = 0;  // The rows that kept the limit.
};

class Monitor final : public Receiver {
public:
    // `now` is as for `Batch::timeliness_s`.
    Monitor(const Level& level, std::function<Time()> now) : level_(level), now_(std::move(now)) {}

    // Sets the limits to watch. The rows of terms that stay are kept.
    void follow(const std::vector<Limit>& limits) {
        std::map<std::string, Watch> before = std::exchange(watches_, {});
        for (const Limit& limit : limits) {
            if (!limit.term.is_of_rows() || watches_.contains(limit.term.text)) continue;
            watches_[limit.term.text] = std::move(before[limit.term.text]);
            watches_[limit.term.text].term = limit.term;
        }
    }

    void push(const Batch& batch) override {
        if (watches_.empty()) return;
        for (size_t row = 0; row < batch.size() && times_ < early_times; ++row) {
            if (!batch.kept(row)) continue;
            times_ += std::exchange(newest_, batch.times[row]) < batch.times[row] ? 1U : 0U;
            const auto is_young = [&](const Column& column) { return column.quality.basis[row] == Basis::young; };
            young_ = std::ranges::any_of(batch.columns, is_young);
        }
        const Time now = now_();
        for (auto& [text, watch] : watches_) {
            // From the back, since only the last rows of a long batch matter.
            const size_t before = watch.rows.size();
            size_t after_figures = 0;
            for (size_t row = batch.size(); row-- > 0 && watch.rows.size() - before < judged_rows;) {
                const double figure = batch.kept(row) ? figure_of_row(watch.term, batch, row, level_, now) : null_real;
                if (is_null(figure)) continue;
                watch.rows.emplace_back(batch.times[row], figure);
                after_figures = std::max(after_figures, row + 1);
            }
            count_empty_times(watch, batch, after_figures);
            std::reverse(watch.rows.begin() + static_cast<ptrdiff_t>(before), watch.rows.end());
            while (watch.rows.size() > judged_rows) watch.rows.pop_front();
        }
    }

    void advance(const Progress& progress) override { clock_ = progress.stream_watermark; }

    // For a limit on rows. Of the last rows, only those from `since` on count.
    [[nodiscard]] Compliance standing(const Limit& limit, Time since = min_time) const {
        std::vector<double> figures;
        for (const auto& [time, figure] : watches_.at(limit.term.text).rows)
            if (time >= since) figures.push_back(figure);
        const auto kept = std::ranges::count_if(figures, [&](double figure) { return limit.is_kept_by(figure); });
        return {figure_kept_by(required_share, limit.term, figures), static_cast<double>(figures.size()),
                static_cast<double>(kept)};
    }

    // For a limit on rows: the last rows were all rejected, null or absent, so those that `standing` judges are out of
    // date.
    [[nodiscard]] bool lacks_values(const Limit& limit) const {
        const Watch& watch = watches_.at(limit.term.text);
        return watch.empty_times >= watch.most_empty_times;
    }
    // The noise is still being learned.
    [[nodiscard]] bool is_early() const { return young_ && times_ < early_times; }
    // The stream's watermark.
    [[nodiscard]] Time clock() const { return clock_; }

private:
    // After so many distinct times of output, a young noise estimate no longer excuses a broken limit.
    static constexpr uint64_t early_times = 70;

    struct Watch {
        Term term;
        std::deque<std::pair<Time, double>> rows{};
        uint64_t empty_times = 0;        // The distinct times since the last figure at which a value was lost.
        uint64_t most_empty_times = 10;  // As many periods as make a sensor silent, or more for a rare column.
        Time last_empty = min_time;
    };

    // `after_figures` is the row after the batch's last figure, or 0 if it has none.
    static void count_empty_times(Watch& watch, const Batch& batch, size_t after_figures) {
        // A column that only some messages have is not missed until it is overdue.
        if (after_figures > 0)
            watch.most_empty_times = std::max(
                watch.most_empty_times, 2 * std::min<uint64_t>(std::exchange(watch.empty_times, 0), judged_rows / 2));
        for (size_t row = after_figures; row < batch.size(); ++row) {
            const bool is_lost = batch.states[row] != RowState::unwanted;
            if (is_lost && std::exchange(watch.last_empty, batch.times[row]) < batch.times[row]) ++watch.empty_times;
        }
    }

    Level level_;
    std::function<Time()> now_;
    std::map<std::string, Watch> watches_;
    Time clock_ = min_time;
    Time newest_ = min_time;
    uint64_t times_ = 0;  // The distinct times of output so far, up to `early_times`.
    bool young_ = false;
};

}  // namespace decant
