// decant infer: a CREATE STREAM and a first query, from the start of a file.
#include <fmt/format.h>

#include "cleaning/kernels/median.h"
#include "daemon/cli/console.h"
#include "daemon/cli/infer/times.h"
#include "daemon/io/files.h"
#include "daemon/runtime/runtime.h"
#include "engine/base/collect.h"
#include "lang/lexis.h"

namespace decant {
namespace {

constexpr size_t sample_bytes = 4'194'304;

// The text as small letters, digits and underscores, without what follows a comma.
std::string plain_name(std::string_view text) {
    std::string name;
    for (const char c : lower(text.substr(0, text.find(", ")))) {
        const bool is_plain = is_digit(c) || (c >= 'a' && c <= 'z');
        if (is_plain || (!name.empty() && !name.ends_with('_'))) name += is_plain ? c : '_';
    }
    if (name.ends_with('_')) name.pop_back();
    if (name.empty()) return "number";
    return is_digit(name.front()) || name == "null" || name == "true" || name == "false" || name == "case" ||
                   name == "not"
               ? "c_" + name
               : name;
}

// A number such as -9999, far from all the others.
std::optional<double> find_sentinel(std::vector<double> numbers) {
    for (const double sentinel :
         {-9999.0, -999.0, -999.9, -99.0, -99.9, -200.0, -7999.0, -6999.0, 9999.0, 999.0, 999.9, 6999.0, 7999.0}) {
        if (std::erase(numbers, sentinel) == 0) continue;
        if (numbers.empty()) return sentinel;
        const auto [lowest, highest] = std::ranges::minmax(numbers);
        const bool is_apart = sentinel < 0 ? lowest > sentinel / 2 : highest < sentinel / 2;
        return is_apart ? std::optional(sentinel) : std::nullopt;
    }
    return std::nullopt;
}

bool is_named_like_key(const std::string& path) {
    static const std::set<std::string> names{"id",    "sensor",  "sensorid", "device", "mote", "moteid",   "station",
                                             "model", "channel", "topic",    "tag",    "site", "location", "room",
                                             "mac",   "serial",  "name",     "node",   "host"};
    const std::string name = plain_name(path.substr(path.rfind('.') + 1));
    return names.contains(name) || name.ends_with("_id");
}

struct Contents {
    std::vector<double> numbers;
    std::set<std::string> words;
    size_t word_count = 0;

    explicit Contents(const SampledColumn& column) {
        for (const std::string& text : column.texts) {
            if (means_missing(text)) continue;
            const auto number = parse_real(text, Comma::decimal);
            if (number)
                numbers.push_back(*number);
            else
                words.insert(text);
            word_count += number ? 0U : 1U;
        }
    }

    [[nodiscard]] bool counts_rows() const {
        return numbers.size() > 1 && words.empty() && numbers.front() == std::trunc(numbers.front()) &&
               std::ranges::adjacent_find(numbers, [](double one, double next) { return next != one + 1; }) ==
                   numbers.end();
    }

    // A few short words among numbers stand for no reading.
    [[nodiscard]] bool has_markers() const {
        const auto is_marker = [](const std::string& word) {
            return word.size() <= 5 && std::ranges::none_of(word, is_digit);
        };
        return words.size() <= 3 && std::ranges::all_of(words, is_marker) && (!numbers.empty() || words.contains("MM"));
    }
};

std::string type_of(const SampledColumn& column, Format format) {
    if (column.is_tag || std::ranges::count(format_spec(format).key_names, column.name) > 0) return "KEY";
    const Contents contents(column);
    const auto& [numbers, words, word_count] = contents;
    if (contents.counts_rows() && (numbers.size() > 20 || column.name == "#" || same_name(column.name, "record")))
        return "INT";
    if (is_named_like_key(column.name)) return "KEY";
    const auto is_truth = [](const std::string& word) { return parse_boolean(word).has_value(); };
    if (numbers.empty() && !words.empty() && std::ranges::all_of(words, is_truth)) return "BOOL";
    // A stray word is a bad line.
    if (!contents.has_markers() && (numbers.empty() || 20 * word_count > numbers.size())) return "TEXT";
    auto markers = contents.has_markers() ? collect(words, string_literal) : std::vector<std::string>();
    if (const auto sentinel = find_sentinel(numbers)) markers.push_back(number_text(*sentinel));
    return markers.empty() ? "REAL" : "REAL MISSING (" + join(markers) + ")";
}

class Draft {
public:
    Draft(std::string_view text, const std::string& path, const InputOptions& options)
        : text_(text), options_(options), sample_(sample_of(text, options)), time_(guess_time(sample_)) {
        const std::string file = std::filesystem::path(path).filename();
        name_ = !sample_.measurement.empty() ? sample_.measurement : file.substr(0, file.find('.'));
        name_ = plain_name(name_) == "number" ? "readings" : plain_name(name_);
        if (!sample_.measurement.empty() && !same_name(name_, sample_.measurement)) name_ = sample_.measurement;
        if (!sample_.doubled.empty())
            notes_.push_back("Only the last of the columns called " + join(sample_.doubled) +
                             " is read. Rename the others in the file.");
        if (format_spec(sample_.format).has_timestamp) {
            time_.reset();
            lines_.emplace_back("ts TIME");
        }
        for (size_t i = 0; i < sample_.columns.size(); ++i) add_column(i);
    }

    [[nodiscard]] bool is_empty() const { return sample_.columns.empty(); }

    Result<std::string> script() {
        if (!time_ && !format_spec(sample_.format).has_timestamp)
            notes_.emplace_back("No column reads as a time, so rows get the time of their arrival.");
        if (time_ && time_->formats.size() > 1) {
            const auto choices =
                collect(time_->formats, [](const auto& one) { return "FORMAT " + string_literal(one); });
            notes_.push_back("The dates are ambiguous. After TIME, add " + join(choices, " or ") + ".");
        }
        DECANT_LET(period, trial_decode());
        std::string text;
        for (const std::string& note : notes_) text += "-- " + note + "\n";
        text += stream(period > 0 ? " EVERY " + duration_text(period) : "");
        text += fmt::format("\nCREATE QUERY {}_clean AS\nFROM {}", plain_name(name_), spelled_name());
        if (!measurements_.empty())
            text += fmt::format(
                "\n-- To mend spikes and fill nulls, take the dashes off the next line.\n-- SMOOTH {} USING auto\n",
                measurements_.front());
        return text + ";\n";
    }

private:
    [[nodiscard]] std::string spelled_name() const { return plain_name(name_) == name_ ? name_ : quoted_name(name_); }

    [[nodiscard]] std::string stream(const std::string& options) const {
        return fmt::format("CREATE STREAM {} (\n  {}\n){};\n", spelled_name(), join(lines_, ",\n  "), options);
    }

    std::string unique_name(const std::string& source) {
        const std::string wanted = plain_name(source);
        std::string name = wanted;
        const auto is_quality = [&] {
            return std::ranges::count(row_part_names, name) > 0 ||
                   std::ranges::any_of(value_part_suffixes,
                                       [&](std::string_view suffix) { return name.ends_with(suffix); });
        };
        for (int count = 2; is_quality() || !names_.insert(name).second; ++count)
            name = fmt::format("{}_{}", wanted, count);
        return name;
    }

    void add_column(size_t number) {
        const SampledColumn& column = sample_.columns[number];
        if (time_ && std::ranges::count(time_->columns, number) > 0) {
            if (number == time_->columns.front()) add_time(*time_);
            return;
        }

        const std::string name = unique_name(column.name);
        const std::string type = type_of(column, sample_.format);
        if (type.starts_with("REAL")) measurements_.push_back(name);
        lines_.push_back(fmt::format(
            "{} {}{}", name, type, is_spelled_alike(name, column.name) ? "" : " FROM " + string_literal(column.name)));
    }

    // Case counts where two columns differ in nothing else.
    [[nodiscard]] bool is_spelled_alike(const std::string& name, const std::string& source) const {
        return name == source ||
               (same_name(name, source) && std::ranges::count_if(sample_.columns, [&](const SampledColumn& other) {
                                               return same_name(other.name, name);
                                           }) == 1);
    }

    void add_time(const TimeGuess& time) {
        const auto sources = collect(time.columns, [&](size_t i) { return string_literal(sample_.columns[i].name); });
        std::string line = "ts TIME";
        if (sources != std::vector<std::string>{"'ts'"})
            line += " FROM " + (sources.size() > 1 ? "(" + join(sources) + ")" : sources.front());
        if (time.formats.size() == 1 && !time.formats.front().empty())
            line += " FORMAT " + string_literal(time.formats.front());
        for (const std::string unit : {"ms", "us", "ns"})
            if (time.formats == std::vector<std::string>{""} &&
                lower(sample_.columns[time.columns.front()].name).ends_with('_' + unit))
                line.append(" UNIT ").append(unit);
        if (!time.zone.empty()) line += " ZONE " + string_literal(time.zone);
        lines_.push_back(line + (sample_.marks_end ? " MARKS END" : ""));
        const std::string& example = sample_.columns[time.columns.back()].texts.back();
        const bool may_be_local = time.zone.empty() && !example.empty() && !example.starts_with('@') &&
                                  example.find('+') == std::string::npos &&
                                  (is_digit(example.back()) || example.ends_with('M')) &&
                                  (time.columns.size() > 1 || !parse_real(example, Comma::decimal));
        if (may_be_local)
            notes_.emplace_back(
                "Times with no offset are taken as UTC. For local time, add ZONE 'Europe/Rome' or the like after "
                "TIME.");
    }

    // Reads the sample with the stream as it stands. Gives the period that most readings keep to, or 0.
    Result<Duration> trial_decode() {
        Runtime runtime({.read_file = nullptr, .replay = true});
        DECANT_TRY(runtime.executor.execute(stream("")));
        std::map<std::string, Time> last;
        std::vector<double> gaps;
        const auto take = [&](const Batch& rows) {
            for (size_t row = 0; row < rows.size(); ++row) {
                const auto [its, is_new] =
                    last.try_emplace(std::string(rows.keys->key(rows.sensors[row])), rows.times[row]);
                if (!is_new)
                    gaps.push_back(std::abs(to_seconds(rows.times[row] - std::exchange(its->second, rows.times[row]))));
            }
        };
        size_t rejects = 0;
        std::string example;
        const auto reject = [&](const Problem& problem) {
            if (rejects++ == 0) example = problem.detail;
        };
        decode_sample(
            text_,
            {.format = sample_.format, .columns = options_.columns, .precision = options_.precision, .file = "sample"},
            runtime.dataflow.catalog().streams.at(name_), take, reject);
        std::ranges::replace_if(example, [](char c) { return c == '\n' || c == '\r'; }, ' ');
        if (rejects > 0 && (!time_ || time_->formats.size() == 1))
            notes_.push_back(fmt::format("{} lines cannot be read so. The first: {}", rejects, example));
        if (gaps.size() < 3 || (!time_ && !format_spec(sample_.format).has_timestamp)) return Duration{0};
        const double usual = median_of(gaps);
        const auto kept = static_cast<size_t>(
            std::ranges::count_if(gaps, [&](double gap) { return std::abs(gap - usual) <= usual / 10; }));
        const Duration unit = usual >= 5 ? second : millisecond;
        return 5 * kept >= 3 * gaps.size() ? std::llround(usual * second / static_cast<double>(unit)) * unit
                                           : Duration{0};
    }

    std::string_view text_;
    const InputOptions& options_;
    FileSample sample_;
    std::optional<TimeGuess> time_;
    std::string name_;
    std::set<std::string> names_{"ts"};
    std::vector<std::string> lines_;
    std::vector<std::string> measurements_;
    std::vector<std::string> notes_;
};

}  // namespace

Status infer(const std::string& path, const InputOptions& options) {
    DECANT_LET(input, open_input(path));
    DECANT_LET(text, read_at_least(input, sample_bytes));
    DECANT_TRY(check_is_text(text, path));
    if (text.size() >= sample_bytes) text.resize(std::min(text.size() - 1, text.find_last_of("\r\n}")) + 1);
    Draft draft(without_byte_order_mark(text), path, options);
    if (draft.is_empty()) return Error{"no_rows", "no column could be found in " + path};
    DECANT_LET(script, draft.script());
    return print(script) ? Status(Ok{}) : cannot_write("standard output");
}

}  // namespace decant
