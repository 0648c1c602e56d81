#include "daemon/cli/infer/keys.h"

#include <unordered_set>

namespace decant {
namespace {

using RowLabels = std::vector<std::string>;

size_t distinct_in(const RowLabels& labels) {
    return std::unordered_set<std::string_view>(labels.begin(), labels.end()).size();
}

RowLabels extended(RowLabels labels, const SampledColumn& column) {
    for (size_t row = 0; row < labels.size(); ++row) labels[row].append(1, '\0').append(column.texts[row]);
    return labels;
}

// A key's values recur. Numbers might do that by chance, so nearly each of them must come at each time.
bool may_be_key(const SampledColumn& column, const ColumnGuess& guess, size_t times) {
    const size_t rows = column.texts.size();
    const size_t values = distinct_in(column.texts);
    if (guess.type == "TEXT") return 2 * values <= rows;
    return guess.type == "REAL" && guess.unit.empty() && times > 1 && 4 * values * times <= 5 * rows;
}

}  // namespace

void find_keys(const FileSample& sample, std::vector<std::string> times, std::vector<ColumnGuess>& guesses) {
    constexpr size_t most_keys = 3;
    const size_t rows = times.size();
    const size_t distinct_times = distinct_in(times);
    RowLabels labels = std::move(times);
    const auto are_told_apart = [&] { return 10 * distinct_in(labels) >= 9 * rows; };
    std::vector<size_t> candidates;
    for (size_t i = 0; i < guesses.size(); ++i)
        if (guesses[i].type == "KEY" && sample.columns[i].texts.size() == rows)
            labels = extended(std::move(labels), sample.columns[i]);
    if (are_told_apart()) return;
    for (size_t i = 0; i < guesses.size(); ++i)
        if (sample.columns[i].texts.size() == rows && may_be_key(sample.columns[i], guesses[i], distinct_times))
            candidates.push_back(i);
    std::ranges::stable_partition(candidates, [&](size_t i) { return guesses[i].type == "TEXT"; });

    std::vector<size_t> chosen;
    while (!candidates.empty() && chosen.size() < most_keys && !are_told_apart()) {
        chosen.push_back(std::ranges::max(candidates, {},
                                          [&](size_t i) { return distinct_in(extended(labels, sample.columns[i])); }));
        labels = extended(std::move(labels), sample.columns[chosen.back()]);
        std::erase(candidates, chosen.back());
    }
    if (!are_told_apart()) return;
    for (const size_t i : chosen) guesses[i] = {"KEY"};
}

}  // namespace decant
