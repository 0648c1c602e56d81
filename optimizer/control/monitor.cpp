#include "optimizer/control/monitor.h"

namespace decant {
namespace {

// After so many distinct times of output, a young noise estimate no longer excuses a broken limit.
constexpr uint64_t early_times = 70;

}  // namespace

void Monitor::follow(const std::vector<Limit>& limits) {
    std::map<std::string, Watch> before = std::exchange(watches_, {});
    for (const Limit& limit : limits) {
        if (!limit.term.is_of_rows() || watches_.contains(limit.term.text)) continue;
        watches_[limit.term.text] = {limit.term, std::move(before[limit.term.text].rows)};
    }
}

void Monitor::push(const Batch& batch) {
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
        for (size_t row = batch.size(); row-- > 0 && watch.rows.size() - before < judged_rows;) {
            const double figure = batch.kept(row) ? figure_of_row(watch.term, batch, row, level_, now) : null_real;
            if (!is_null(figure)) watch.rows.emplace_back(batch.times[row], figure);
        }
        std::reverse(watch.rows.begin() + static_cast<ptrdiff_t>(before), watch.rows.end());
        while (watch.rows.size() > judged_rows) watch.rows.pop_front();
    }
}

Compliance Monitor::standing(const Limit& limit, Time since) const {
    std::vector<double> figures;
    for (const auto& [time, figure] : watches_.at(limit.term.text).rows)
        if (time >= since) figures.push_back(figure);
    const auto kept = std::ranges::count_if(figures, [&](double figure) { return limit.is_kept_by(figure); });
    return {figure_kept_by(required_share, limit.term, figures), static_cast<double>(figures.size()),
            static_cast<double>(kept)};
}

bool Monitor::is_early() const {
    return young_ && times_ < early_times;
}

}  // namespace decant
