#include "cleaning/model/screen.h"

#include <algorithm>
#include <fmt/format.h>

#include "engine/data/quality.h"

namespace decant {
namespace {

// One wild value would stretch the range, and pull a line through itself.
size_t drop_wild_rows(const Segment& segment, size_t predictor, std::vector<size_t>& rows) {
    constexpr size_t fewest_rows = 20;
    constexpr double spans = 10;
    if (rows.size() < fewest_rows) return 0;
    std::vector<double> values = collect(rows, [&](size_t row) { return segment.predictor(row, predictor); });
    const auto low = values.begin() + static_cast<ptrdiff_t>((values.size() / 50) + 1);
    const auto high = values.end() - 1 - (low - values.begin());
    std::ranges::nth_element(values, low);
    const double lowest = *low;
    std::ranges::nth_element(values, high);
    const double reach = spans * (*high - lowest);
    return std::erase_if(rows, [&](size_t row) {
        const double value = segment.predictor(row, predictor);
        return reach > 0 && (value < lowest - reach || value > *high + reach);
    });
}

ModelTerm term_of(const Segment& segment, size_t predictor, const std::vector<size_t>& rows) {
    ModelTerm term{.predictor = predictor, .lowest = unknown, .highest = -unknown};
    std::vector<bool> is_seen(segment.levels[predictor].size());
    for (const size_t row : rows) {
        const double value = segment.predictor(row, predictor);
        term.lowest = std::min(term.lowest, value);
        term.highest = std::max(term.highest, value);
        if (segment.predictors[predictor].is_text) is_seen[static_cast<size_t>(value)] = true;
    }
    for (size_t level = 0; level < is_seen.size(); ++level)
        if (is_seen[level]) term.levels.push_back(segment.levels[predictor][level]);
    if (!term.levels.empty()) term.kind = ModelTerm::Kind::levels;
    return term;
}

}  // namespace

Screened screen(const Segment& segment, bool drops_outliers) {
    Screened screened;
    std::vector<size_t>& rows = screened.rows;
    for (size_t row = 0; row < segment.rows(); ++row)
        if (!is_null(segment.at(row, Segment::target))) rows.push_back(row);
    const size_t with_target = rows.size();
    const auto leave_out = [&](size_t predictor, const char* why) {
        screened.notes.push_back(fmt::format("{} is left out: it is {}", segment.predictors[predictor].name, why));
    };

    // Takes the predictors with the fewest gaps first, for as long as half the rows are left.
    std::vector<std::pair<ptrdiff_t, size_t>> by_gaps;
    by_gaps.reserve(segment.predictors.size());
    const auto gaps_in = [&](size_t predictor) {
        return [&segment, predictor](size_t row) { return is_null(segment.predictor(row, predictor)); };
    };
    for (size_t predictor = 0; predictor < segment.predictors.size(); ++predictor)
        by_gaps.emplace_back(std::ranges::count_if(rows, gaps_in(predictor)), predictor);
    std::ranges::sort(by_gaps);
    std::vector<size_t> kept;
    size_t wild = 0;
    for (const auto& [gaps, predictor] : by_gaps) {
        if (2 * (rows.size() - static_cast<size_t>(std::ranges::count_if(rows, gaps_in(predictor)))) < with_target) {
            leave_out(predictor, "missing too often");
            continue;
        }
        std::erase_if(rows, gaps_in(predictor));
        if (drops_outliers && !segment.predictors[predictor].is_text) wild += drop_wild_rows(segment, predictor, rows);
        kept.push_back(predictor);
    }
    if (wild > 0) screened.notes.push_back(fmt::format("{} rows are left out for a wild predictor", wild));
    if (const size_t gaps = segment.rows() - rows.size() - wild; gaps > 0)
        screened.notes.push_back(fmt::format("{} rows are left out for a value that is missing or repaired", gaps));

    std::ranges::sort(kept);
    for (const size_t predictor : kept) {
        ModelTerm term = term_of(segment, predictor, rows);
        if (term.highest - term.lowest > 1e-12 * std::abs(term.highest))
            screened.terms.push_back(std::move(term));
        else
            leave_out(predictor, "constant");
    }
    return screened;
}

}  // namespace decant
