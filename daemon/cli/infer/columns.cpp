#include "daemon/cli/infer/columns.h"

#include <cmath>

#include "daemon/cli/infer/units.h"
#include "engine/formats/format.h"
#include "lang/lexis.h"

namespace decant {
namespace {

using WordCounts = std::map<std::string, size_t>;

size_t total_of(const WordCounts& counts) {
    size_t total = 0;
    for (const auto& [word, count] : counts) total += count;
    return total;
}

struct Contents {
    std::vector<double> numbers;
    WordCounts words;
    WordCounts units;
    bool has_nan = false;
    bool has_long_digits = false;  // More than a REAL can hold.

    explicit Contents(const SampledColumn& column) {
        constexpr size_t exact_digits = 16;
        for (const std::string& text : column.texts) {
            has_nan = has_nan || same_name(text, "nan");
            if (means_missing(text)) continue;
            has_long_digits = has_long_digits || (text.size() > exact_digits && std::ranges::all_of(text, is_digit));
            const auto measured = measured_in(text);
            if (!measured) ++words[text];
            if (measured && std::isfinite(measured->number)) numbers.push_back(measured->number);
            if (measured && !measured->unit.empty()) ++units[measured->unit];
        }
    }

    [[nodiscard]] bool counts_rows() const {
        return numbers.size() > 1 && words.empty() && units.empty() && numbers.front() == std::trunc(numbers.front()) &&
               std::ranges::adjacent_find(numbers, [](double one, double next) { return next != one + 1; }) ==
                   numbers.end();
    }
};

// Numbers such as -9999, far from all the others.
std::vector<std::string> find_sentinels(std::vector<double> numbers, bool is_toa5) {
    constexpr double campbell_overflow = 7999;
    std::vector<std::string> found;
    std::vector<double> present;
    for (const double sentinel : {-99999.0, -9999.0, -7999.0, -6999.0, -999.9, -999.0, -200.0, -99.9, -99.0, 99999.0,
                                  9999.0, 7999.0, 6999.0, 999.9, 999.0})
        if (std::ranges::count(numbers, sentinel) > 0) present.push_back(sentinel);
    for (const double sentinel : present) std::erase(numbers, sentinel);
    for (const double sentinel : present) {
        const auto is_near = [&](double number) { return number / sentinel >= 0.5; };
        if ((is_toa5 && std::abs(sentinel) == campbell_overflow) || std::ranges::none_of(numbers, is_near))
            found.push_back(number_text(sentinel));
    }
    return found;
}

// Takes the words that stand for no reading: the usual ones, and among numbers also a few that are short or recur.
std::vector<std::string> take_markers(WordCounts& words, size_t numbers) {
    static const std::set<std::string> usual{"unavailable", "unknown", "no data", "nodata",
                                             "missing",     "offline", "mm",      "---"};
    constexpr size_t most_others = 3;
    constexpr size_t short_word = 5;
    const auto is_usual = [](const auto& entry) { return usual.contains(lower(entry.first)); };
    const auto may_be_marker = [&](const auto& entry) {
        const auto& [word, count] = entry;
        const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && !is_digit(c); };
        return numbers > 0 && !is_usual(entry) && std::ranges::all_of(word, is_plain) && !parse_boolean(word) &&
               (word.size() <= short_word || (count > 1 && count <= numbers));
    };
    const bool takes_others = std::cmp_less_equal(std::ranges::count_if(words, may_be_marker), most_others);
    std::vector<std::string> markers;
    std::erase_if(words, [&](const auto& entry) {
        const bool is_marker = is_usual(entry) || (takes_others && may_be_marker(entry));
        if (is_marker) markers.push_back(string_literal(entry.first));
        return is_marker;
    });
    return markers;
}

bool is_named_like_key(const SampledColumn& column, const Contents& contents) {
    static const std::set<std::string> names{"id",       "sensor",  "sensorid",  "device",       "mote", "moteid",
                                             "station",  "model",   "channel",   "topic",        "tag",  "site",
                                             "location", "room",    "mac",       "serial",       "name", "node",
                                             "host",     "site_no", "serial_no", "serial_number"};
    // These may also name what a device measures.
    static const std::set<std::string> devices{"probe", "logger", "meter", "chan"};
    const std::string name = plain_name(column.name.substr(column.name.rfind('.') + 1));
    return names.contains(name) || name.ends_with("_id") || (devices.contains(name) && contents.numbers.empty());
}

// SenML and many exports give a value's unit in a column beside it.
std::string unit_beside(const SampledColumn& column, const FileSample& sample) {
    static const std::set<std::string> values{"v", "value", "state"};
    static const std::set<std::string> units{"u", "unit", "units", "unit_of_measurement"};
    if (!values.contains(lower(column.name))) return {};
    std::set<std::string> found;
    for (const SampledColumn& other : sample.columns)
        if (units.contains(lower(other.name))) found.insert(other.texts.begin(), other.texts.end());
    found.erase("");
    return found.size() == 1 && !measured_in(*found.begin()) ? unit_in_cell(*found.begin()) : "";
}

// That of the cells comes first, since they are judged by it.
std::string find_unit(const SampledColumn& column, const Contents& contents, const FileSample& sample) {
    if (!contents.units.empty())
        return std::ranges::max_element(contents.units, {}, &WordCounts::value_type::second)->first;
    if (!column.unit.empty()) return column.unit;
    const std::string in_name = unit_in_name(column.name);
    return in_name.empty() ? unit_beside(column, sample) : in_name;
}

}  // namespace

ColumnGuess guess_column(const SampledColumn& column, const FileSample& sample) {
    if (column.is_tag || std::ranges::count(format_spec(sample.format).key_names, column.name) > 0) return {"KEY"};
    Contents contents(column);
    const std::vector<double>& numbers = contents.numbers;
    if (contents.counts_rows() && (numbers.size() > 20 || column.name == "#" || same_name(column.name, "record")))
        return {"INT"};
    if (is_named_like_key(column, contents)) return {"KEY"};
    if (contents.has_long_digits) return {"TEXT"};

    std::vector<std::string> markers = take_markers(contents.words, numbers.size());
    const auto is_truth = [](const auto& entry) { return parse_boolean(entry.first).has_value(); };
    if (numbers.empty() && !contents.words.empty() && std::ranges::all_of(contents.words, is_truth))
        return {"BOOL", "", markers};
    const std::string unit = find_unit(column, contents, sample);
    // A few stray words are bad cells. A column with no value at all may still show that it is for numbers.
    constexpr size_t numbers_per_bad_cell = 2;
    const bool shows_numbers = !numbers.empty() || !markers.empty() || !unit.empty() || contents.has_nan;
    if (!shows_numbers || numbers_per_bad_cell * total_of(contents.words) > numbers.size()) return {"TEXT"};
    std::ranges::copy(find_sentinels(numbers, sample.is_toa5), std::back_inserter(markers));
    return {"REAL", unit, markers};
}

}  // namespace decant
