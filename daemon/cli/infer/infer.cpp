// decant infer: a CREATE STREAM and a first query, from the start of a file.
#include <fmt/format.h>

#include "cleaning/kernels/median.h"
#include "daemon/cli/console.h"
#include "daemon/cli/infer/keys.h"
#include "daemon/cli/infer/kinds.h"
#include "daemon/cli/infer/times.h"
#include "daemon/io/files.h"
#include "daemon/runtime/runtime.h"
#include "engine/base/collect.h"
#include "lang/lexis.h"

namespace decant {
namespace {

constexpr size_t sample_bytes = 4'194'304;

// The language has no escapes, so such a name would reach the terminal as it is. Braces would make it a path.
bool can_be_written(const std::string& name) {
    const auto is_control = [](char c) { return static_cast<unsigned char>(c) < ' ' && !is_blank(c); };
    const auto is_wildcard = [](std::string_view level) { return level.starts_with('{') && level.ends_with('}'); };
    return std::ranges::none_of(name, is_control) && std::ranges::none_of(split(name, '.'), is_wildcard);
}

std::string comment_of(std::string note) {
    std::ranges::replace_if(note, [](unsigned char c) { return c < ' '; }, ' ');
    return "-- " + note + "\n";
}

class ScriptDraft {
public:
    ScriptDraft(std::string_view text, const std::string& path, const InputOptions& options)
        : text_(text), options_(options), sample_(sample_of(text, options)), time_(guess_time(sample_)) {
        const std::string file = std::filesystem::path(path).filename();
        name_ = !sample_.measurement.empty() ? sample_.measurement : file.substr(0, file.find('.'));
        name_ = plain_name(name_) == "number" ? "readings" : plain_name(name_);
        if (!sample_.measurement.empty() && !same_name(name_, sample_.measurement)) name_ = sample_.measurement;
        if (format_spec(sample_.format).has_timestamp) {
            time_.reset();
            lines_.emplace_back("ts TIME");
        }
        auto guesses =
            collect(sample_.columns, [&](const SampledColumn& column) { return guess_column(column, sample_); });
        if (time_) {
            for (const size_t i : time_->columns) guesses[i] = {"TIME"};
            find_keys(sample_, time_texts(sample_, time_->columns), guesses);
        }
        for (size_t i = 0; i < guesses.size(); ++i) add_column(i, guesses[i]);
    }

    [[nodiscard]] bool is_empty() const { return sample_.columns.empty(); }

    Result<std::string> script() {
        if (lines_.empty())
            return Error{"bad_input", "no column has a name that a script can hold", "rename them in the file"};
        if (!time_ && !format_spec(sample_.format).has_timestamp)
            notes_.emplace_back("No column reads as a time, so rows get the time of their arrival.");
        if (time_ && time_->formats.size() > 1) {
            const auto choices =
                collect(time_->formats, [](const auto& one) { return "FORMAT " + string_literal(one); });
            notes_.push_back("The dates are ambiguous. After TIME, add " + join(choices, " or ") + ".");
        }
        DECANT_LET(period, trial_decode());
        guess_kinds();
        std::string text;
        for (const std::string& note : notes_) text += comment_of(note);
        text += stream(period > 0 ? " EVERY " + duration_text(period) : "");
        text += fmt::format("\nCREATE QUERY {}_clean AS\nFROM {}", plain_name(name_), spelled_name());
        const std::string stages = suggested_repair() + suggested_increase(period);
        return text + (stages.empty() ? "" : "\n") + stages + ";\n";
    }

private:
    struct DraftedMeasurement {
        std::string name;
        std::string source;  // Its name in the file.
        std::string unit;
        size_t line;
        SampledReadings readings{};
        KindGuess guess{};
    };

    void guess_kinds() {
        for (DraftedMeasurement& one : measurements_) {
            one.guess = guess_kind(one.source, one.unit, Traits(std::move(one.readings)));
            lines_[one.line].insert((one.name + " REAL").size(), one.guess.option());
        }
    }

    // A plain level shows best what it does.
    [[nodiscard]] std::string suggested_repair() const {
        const auto best = std::ranges::min_element(measurements_, {}, [](const DraftedMeasurement& one) {
            return std::pair(!one.guess.is_worth_mending, one.guess.kind != SignalKind::level);
        });
        if (best == measurements_.end() || !best->guess.is_worth_mending) return {};
        return fmt::format(
            "-- To mend spikes and fill nulls, take the dashes off the next line.\n-- SMOOTH {} USING auto\n",
            best->name);
    }

    [[nodiscard]] std::string suggested_increase(Duration period) const {
        const auto counter = std::ranges::find(measurements_, SignalKind::counter,
                                               [](const DraftedMeasurement& one) { return one.guess.kind; });
        if (counter == measurements_.end()) return {};
        return fmt::format(
            "-- To see how much a counter grows, take the dashes off the next line.\n"
            "-- SMOOTH increase({0}) AS {0}_increase OVER {1}\n",
            counter->name, period < hour ? "1h" : "1d");
    }

    void keep_readings(const Schema& schema, const Batch& rows) {
        for (DraftedMeasurement& one : measurements_) {
            const std::optional<ColumnRef> column = schema.find(one.name);
            if (!column) continue;
            const std::vector<double>& values = rows.columns[column->index].reals;
            for (size_t row = 0; row < rows.size(); ++row)
                if (!is_null(values[row]))
                    one.readings[std::string(rows.keys->key(rows.sensors[row]))].emplace_back(rows.times[row],
                                                                                              values[row]);
        }
    }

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

    void add_column(size_t number, const ColumnGuess& guess) {
        const SampledColumn& column = sample_.columns[number];
        if (time_ && std::ranges::count(time_->columns, number) > 0) {
            if (number == time_->columns.front()) add_time(*time_);
            return;
        }
        if (!can_be_written(column.name)) {
            notes_.push_back("The column " + quote(column.name) + " is left out. Rename it in the file.");
            return;
        }
        const std::string name = unique_name(column.name);
        if (guess.type == "REAL") measurements_.push_back({name, column.name, guess.unit, lines_.size()});
        std::string line = name + " " + guess.type;
        if (!guess.unit.empty()) line += " UNIT " + string_literal(guess.unit);
        if (!guess.markers.empty()) line += " MISSING (" + join(guess.markers) + ")";
        if (!is_spelled_alike(name, column.name)) line += " FROM " + string_literal(column.name);
        lines_.push_back(line);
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
        if (!time.unit.empty()) line += " UNIT " + time.unit;
        if (time.unit == "days")
            notes_.emplace_back("The times look like a spreadsheet's day numbers. If they are seconds, write UNIT s.");
        if (!time.zone.empty()) line += " ZONE " + string_literal(time.zone);
        lines_.push_back(line + (sample_.is_toa5 ? " MARKS END" : ""));
        const std::string& example = sample_.columns[time.columns.back()].texts.back();
        const bool may_be_local = time.zone.empty() && !example.empty() && !example.starts_with('@') &&
                                  example.find('+') == std::string::npos &&
                                  (is_digit(example.back()) || example.ends_with('M')) &&
                                  (time.columns.size() > 1 || time.unit == "days" || !time.formats.front().empty() ||
                                   !parse_real(example, Comma::decimal));
        if (may_be_local)
            notes_.emplace_back(
                "Times with no offset are taken as UTC. For local time, add ZONE 'Europe/Rome' or the like after "
                "TIME.");
    }

    // Reads the sample with the stream as it stands. Gives the period that most readings keep to, or 0.
    Result<Duration> trial_decode() {
        Runtime runtime({.read_file = nullptr, .replay = true});
        DECANT_TRY(runtime.executor.execute(stream("")));
        const std::shared_ptr<const StreamSpec> spec = runtime.dataflow.catalog().streams.at(name_);
        std::map<std::string, Time> last;
        std::vector<double> gaps;
        const auto take = [&](const Batch& rows) {
            keep_readings(spec->schema, rows);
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
            spec, take, reject);
        if (rejects > 0 && (!time_ || time_->formats.size() == 1))
            notes_.push_back(
                fmt::format("Lines or values that this script cannot read: {}. The first: {}", rejects, example));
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
    std::vector<DraftedMeasurement> measurements_;
    std::vector<std::string> notes_;
};

}  // namespace

Status infer(const std::string& path, const InputOptions& options) {
    DECANT_LET(input, open_input(path));
    DECANT_LET(text, read_at_least(input, sample_bytes));
    DECANT_TRY(check_is_text(text, path));
    if (text.size() >= sample_bytes) text.resize(std::min(text.size() - 1, text.find_last_of("\r\n}")) + 1);
    ScriptDraft draft(without_byte_order_mark(text), path, options);
    if (draft.is_empty()) return Error{"no_rows", "no column could be found in " + path};
    DECANT_LET(script, draft.script());
    return print(script) ? Status(Ok{}) : cannot_write("standard output");
}

}  // namespace decant
