#include "daemon/cli/infer/times.h"

#include <fmt/format.h>

namespace decant {
namespace {

bool is_named_like_time(const std::string& path) {
    const std::string name = lower(path.substr(path.rfind('.') + 1));
    const auto has = [&](std::string_view word) { return name.find(word) != std::string::npos; };
    return name == "t" || name == "ts" || name.ends_with("_at") || name.starts_with("time") ||
           name.starts_with("date") || has("timestamp") || has("datetime") || has("epoch") || has("unix") ||
           has("last_seen");
}

// How far the times move in all, if nearly all the texts can be read.
std::optional<double> travel_of(const std::vector<std::string>& texts, const std::string& format) {
    const TimeReader reader({format});
    size_t faults = 0;
    double travel = 0;
    Time last = min_time;
    for (const std::string& text : texts) {
        const auto instants = reader.read(text);
        if (!instants && 20 * ++faults > texts.size()) return std::nullopt;
        if (!instants) continue;
        if (last != min_time) travel += std::abs(to_seconds(instants->first) - to_seconds(last));
        last = instants->first;
    }
    return last != min_time ? std::optional(travel) : std::nullopt;
}

std::vector<std::string> formats_like(const std::string& example) {
    const size_t first_mark = example.find_first_not_of("0123456789");
    const std::string mark = first_mark == std::string::npos ? "" : example.substr(first_mark, 1);
    const size_t last = example.find_first_of(" T,", first_mark + 1);
    const bool has_century = first_mark == 4 || std::min(last, example.size()) - example.rfind(mark, last - 1) == 5;
    std::vector<std::string> dates{"%Y%m%d"};
    if (has_century)
        dates = {fmt::format("%Y{0}%m{0}%d", mark), fmt::format("%d{0}%m{0}%Y", mark),
                 fmt::format("%m{0}%d{0}%Y", mark)};
    if (mark == " ") dates = {"%Y %m %d"};
    if (!has_century && mark != " " && !mark.empty())
        dates = {fmt::format("%d{0}%m{0}%y", mark), fmt::format("%m{0}%d{0}%y", mark),
                 fmt::format("%y{0}%m{0}%d", mark), fmt::format("%d{0}%b{0}%y", mark)};
    if (first_mark == 4) dates.resize(1);
    if (first_mark < 4 && has_century) dates.erase(dates.begin());
    std::vector<std::string> formats;
    for (const std::string& date : dates)
        for (const char* time :
             {"", " %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p", " %H.%M.%S", "T%H:%M:%S", ", %H:%M:%S",
              ", %I:%M:%S %p", " %H:%M:%S %z", " %H", " %H %M", " %H %M %S", " %H%M%S"})
            formats.push_back(date + time);
    return formats;
}

// Of several formats that fit, one wins if its times move far less: with day and month swapped, each day is a jump. But
// daily rows look just like monthly ones.
std::vector<std::string> formats_for(const std::vector<std::string>& texts, bool takes_numbers) {
    constexpr double clearly = 5;
    if (texts.empty()) return {};
    const std::string& example = texts[texts.size() / 2];
    const bool is_number = parse_real(example, Comma::decimal).has_value();
    const bool is_compact = is_number && example.size() >= 8 && example.size() <= 14 && example.size() % 2 == 0 &&
                            (example.starts_with("19") || example.starts_with("20"));
    if (is_number && !takes_numbers) return {};
    if (!is_compact && travel_of(texts, "")) return {""};
    if (is_compact) {
        const std::string format = std::string("%Y%m%d%H%M%S").substr(0, example.size() - 2);
        return {travel_of(texts, format) ? format : ""};
    }
    std::vector<std::pair<double, std::string>> fitting;
    for (const std::string& format : formats_like(example))
        if (const auto travel = travel_of(texts, format)) fitting.emplace_back(*travel, format);
    std::ranges::stable_sort(fitting, {}, [](const auto& fit) { return fit.first; });
    std::vector<std::string> formats;
    for (const auto& [travel, format] : fitting)
        if (travel <= clearly * fitting.front().first ||
            fitting.front().first >= to_seconds(day) * static_cast<double>(texts.size() - 1))
            formats.push_back(format);
    return formats;
}

std::optional<TimeGuess> try_columns(const FileSample& sample, size_t first, size_t count) {
    if (first + count > sample.columns.size()) return std::nullopt;
    const auto columns = std::span(sample.columns).subspan(first, count);
    std::vector<std::string> texts;
    for (size_t row = 0; row < columns.front().texts.size(); ++row) {
        std::vector<std::string> parts;
        for (const SampledColumn& column : columns)
            if (row < column.texts.size() && !column.texts[row].empty()) parts.push_back(column.texts[row]);
        if (parts.size() == count) texts.push_back(join(parts, " "));
    }
    const std::string& name = columns.front().name;
    TimeGuess guess{{}, formats_for(texts, is_named_like_time(name) || (!sample.has_header && first == 0))};
    for (size_t i = 0; i < count; ++i) guess.columns.push_back(first + i);
    // HOBO loggers name the zone in the header.
    if (const size_t zone = std::min(name.find("GMT"), name.find("UTC"));
        zone != std::string::npos && parse_utc_offset(name.substr(zone + 3, 6)))
        guess.zone = name.substr(zone + 3, 6);
    return guess.formats.empty() ? std::nullopt : std::optional(guess);
}

bool is_year(const SampledColumn& column) {
    return std::set<std::string>{"yy", "yyyy", "year"}.contains(lower(column.name));
}

// The guess takes as many columns, from this one on, as belong to the time.
std::optional<TimeGuess> try_from(const FileSample& sample, size_t first) {
    const auto rest = std::span(sample.columns).subspan(first);
    std::vector<size_t> counts{1};
    if (rest.size() > 1 && !rest[1].texts.empty() && !parse_real(rest[1].texts.front(), Comma::decimal))
        counts = {2, 1};
    const auto is_named = [&](size_t place, const std::set<std::string>& names) {
        return place < rest.size() && names.contains(lower(rest[place].name));
    };
    if (is_year(rest.front())) {
        counts = {3};
        const std::array<std::set<std::string>, 3> parts{
            {{"h", "hh", "hr", "hour"}, {"m", "mm", "mn", "min", "minute"}, {"s", "ss", "sec", "second"}}};
        while (counts[0] < 6 && is_named(counts[0], parts.at(counts[0] - 3))) ++counts[0];
    }
    for (const size_t count : counts)
        if (auto guess = try_columns(sample, first, count)) return guess;
    return std::nullopt;
}

}  // namespace

// The first column that is named like a time wins, then the first that reads like one. Then one that is not
// nested, and a text.
std::optional<TimeGuess> guess_time(const FileSample& sample) {
    std::optional<TimeGuess> best;
    int best_rank = -1;
    for (size_t first = 0; first < sample.columns.size(); ++first) {
        const SampledColumn& column = sample.columns[first];
        const auto guess = try_from(sample, first);
        if (!guess) continue;
        const bool is_text = guess->columns.size() > 1 || !parse_real(column.texts.back(), Comma::decimal);
        const bool is_nested = column.name.find('.') != std::string::npos;
        const int rank =
            (is_year(column) || is_named_like_time(column.name) ? 4 : 0) + (is_nested ? 0 : 2) + (is_text ? 1 : 0);
        if (rank > best_rank) std::tie(best, best_rank) = std::pair(guess, rank);
    }
    return best;
}

}  // namespace decant
