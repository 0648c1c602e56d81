// decant run and tune: the daemon's runtime over files, with no sockets and no wall clock.
#include <fmt/format.h>

#include "daemon/cli/cause_summary.h"
#include "daemon/cli/console.h"
#include "daemon/cli/limit_losses.h"
#include "daemon/cli/output.h"
#include "daemon/cli/recording.h"
#include "daemon/cli/run_report.h"
#include "daemon/cli/survey.h"
#include "daemon/io/files.h"
#include "daemon/io/output_name.h"
#include "daemon/reports/report.h"
#include "daemon/runtime/runtime.h"
#include "daemon/statements/model_saving.h"
#include "engine/base/collect.h"

namespace decant {
namespace {

namespace fs = std::filesystem;

struct Assignment {
    std::string name;
    std::string file;
};

Assignment split_assignment(const std::string& text) {
    const size_t equals = text.find('=');
    return {text.substr(0, equals), equals == std::string::npos ? "" : text.substr(equals + 1)};
}

using Outputs = std::vector<std::shared_ptr<Output>>;

// A reader that leaves, as `head` does, ends the run only if no other output is left.
Status apply_to(const Outputs& outputs, Status (Output::*action)()) {
    Status result = Ok{};
    for (const auto& output : outputs) {
        Status done = std::invoke(action, *output);
        if (!done && done.error().code != "reader_left") return done;
        if (done || output == outputs.front()) result = std::move(done);
    }
    return result;
}

bool is_same_file(const fs::path& one, const fs::path& other) {
    std::error_code ignored;
    return fs::equivalent(one, other, ignored) || follow_links(one) == follow_links(other);
}

// One stream's files, on their way into the runtime.
class Input final : public Destination {
public:
    Input(const std::shared_ptr<const StreamSpec>& stream, const RunOptions& options, Dataflow& dataflow,
          const Outputs& outputs)
        : name(stream->name),
          recording(stream->schema, *this, Recording::Revised::resolve),
          reader(stream, options.input, options.as_arrived ? static_cast<Destination&>(*this) : recording),
          dataflow_(dataflow),
          outputs_(outputs) {}

    void push(const Batch& batch) override { dataflow_.push(name, batch); }
    void reject(const Problem& problem, std::string_view raw, Time /*after*/) override {
        dataflow_.reject_line(name, problem, raw);
    }
    Status status() override {
        dataflow_.publish_events();
        return apply_to(outputs_, &Output::flush);
    }

    std::string name;
    InputFinder finder;
    Recording recording;
    InputReader reader;

private:
    Dataflow& dataflow_;
    const Outputs& outputs_;
};

struct StreamFile {
    Input* input;
    InputFile file;

    [[nodiscard]] const std::string& path() const { return file.path; }
};

std::string reasons_in(const RejectCounts& reject_counts) {
    std::string lines;
    for (const auto& [reason, tally] : reject_counts.occurred()) {
        if (reason != reason_name(Reason::point)) {
            lines += fmt::format("  {} {}: {}\n", tally.count, reason, printable(tally.example));
            continue;
        }
        for (const auto& [rule, count] : reject_counts.by_rule())
            lines += fmt::format("  {} {}: {}\n", count, reason, rule);
    }
    return lines;
}

std::string tuning_note(const RunningQuery& query) {
    if (query.tuner.goal().empty()) return {};
    const Json quality = show_quality(query);
    std::string note = fmt::format("  {} after {} rounds and {} swaps", quality["status"].get<std::string>(),
                                   query.tuner.tally().rounds, query.tuner.tally().swaps);
    for (const auto& [name, value] : quality["parameters"].items())
        note += fmt::format(", {} = {}", name, value.get<std::string>());
    if (const size_t own = query.pipeline->parameters().own.size(); own > 0)
        note +=
            fmt::format(", and {} with values of their own", own == 1 ? "1 sensor" : std::to_string(own) + " sensors");
    return note + (quality.contains("reason") ? "\n  " + printable(quality["reason"].get<std::string>()) : "") + "\n";
}

std::string model_note(const Json& model) {
    const std::string note = fmt::format("model {}: {} fits, {} failed\n", model["name"].get<std::string>(),
                                         model["fits"].dump(), model["failures"].dump());
    return note + (model["failure"].is_null() ? "" : "  " + printable(model["failure"].get<std::string>()) + "\n");
}

class Run {
public:
    explicit Run(const RunOptions& options)
        : options_(options),
          read_files_{options.script},
          runtime_({.read_file = std::bind_front(&Run::read_for_script, this),
                    .replay = true,
                    .write_file = relative_writer(folder_of(options.script)),
                    // NOLINTNEXTLINE(*NewDeleteLeaks): it loses track of a std::function in an aggregate.
                    .workers = options.workers,
                    .keeps_causes = true}) {}

    Status run() {
        Status done = clean();
        for (const auto& output : outputs_)
            if (output->is_withheld()) print_note(printable(output->name()) + " is left as it was\n");
        return done;
    }

    Status tune() {
        DECANT_TRY(apply_script());
        DECANT_TRY(find_inputs());
        DECANT_LET(queries, queries_to_tune(dataflow_, options_.outputs));
        for (RunningQuery* query : queries) query->tuner.record_only();
        DECANT_TRY(read_inputs());
        for (const auto& [name, input] : inputs_) DECANT_TRY(input.reader.verdict());
        print_note(streams_summary());
        DECANT_TRY(check_nothing_lost(dataflow_));
        for (RunningQuery* query : queries) {
            DECANT_LET(report, survey(*query));
            if (!print(output_is_terminal() ? report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n'
                                            : line_of(report)))
                return cannot_write("standard output");
        }
        return Ok{};
    }

private:
    Status clean() {
        DECANT_TRY(apply_script());
        DECANT_TRY(find_inputs());
        DECANT_TRY(open_outputs());
        DECANT_TRY(read_inputs());
        // The windows that the end of the input cuts short say nothing of the tuning.
        for (const auto& [name, query] : dataflow_.queries()) tuning_notes_[name] = tuning_note(*query);
        dataflow_.flush_all();
        DECANT_TRY(apply_to(outputs_, &Output::finish));
        print_note(summary());
        for (const auto& [name, input] : inputs_) DECANT_TRY(input.reader.verdict());
        DECANT_TRY(check_nothing_lost(dataflow_));
        DECANT_TRY(write_report());
        DECANT_TRY(save_model_files(dataflow_, saves_));
        return apply_to(outputs_, &Output::publish);
    }

    Status write_report() {
        if (!report_) return Ok{};
        facts_.summary = summary();
        DECANT_LET(page, report_->page(facts_));
        report_output_->write("", page, 1);
        return report_output_->finish();
    }

    Result<std::string> read_for_script(const std::string& path) {
        read_files_.push_back(folder_of(options_.script) / path);
        return relative_reader(folder_of(options_.script))(path);
    }

    Status apply_script() {
        DECANT_LET(script, read_text_file(options_.script));
        facts_.script = script;
        const auto commands = runtime_.executor.execute(script);
        if (!commands) return located(commands.error(), script, options_.script);
        for (const Command& command : *commands) {
            if (const auto* request = std::get_if<command::SaveModel>(&command)) saves_.push_back(*request);
            if (const auto* show = std::get_if<command::Show>(&command);
                show != nullptr && show->subject == command::Show::Subject::model)
                shown_models_.insert(show->name);
            const auto* create = std::get_if<command::CreateQueries>(&command);
            if (create != nullptr && dataflow_.queries().contains(create->queries.front()->name))
                last_query_ = create->queries.front()->name;
        }
        return Ok{};
    }

    [[nodiscard]] InputFinder finder_without_own_files() const {
        InputFinder finder;
        finder.leave_out(options_.script, "the script");
        for (const std::string& path : read_files_) finder.leave_out(path, "a table or a model");
        for (const command::SaveModel& save : saves_)
            finder.leave_out(folder_of(options_.script) / save.path, "an output");
        for (const std::string& output : options_.outputs)
            if (const std::string file = split_assignment(output).file; !file.empty())
                finder.leave_out(file, "an output");
        if (options_.report) finder.leave_out(*options_.report, "an output");
        for (const char* redirected : {"/dev/stdout", "/dev/stderr"}) finder.leave_out(redirected, "an output");
        return finder;
    }

    Status find_inputs() {
        const InputFinder finder = finder_without_own_files();
        for (const InputArgument& argument : options_.inputs) {
            const RowBuilder* builder = dataflow_.builder(argument.stream);
            if (builder == nullptr) return dataflow_.catalog().not_found(argument.stream, {"stream"});
            const auto [place, is_new] =
                inputs_.try_emplace(argument.stream, builder->spec(), options_, dataflow_, outputs_);
            Input& input = place->second;
            if (is_new) input.finder = finder;
            DECANT_LET(files, input.finder.find(argument.words));
            for (InputFile& file : files) {
                read_files_.push_back(file.path == "-" ? "/dev/stdin" : file.path);
                files_.push_back({&input, std::move(file)});
            }
        }
        // The order of the arguments must not decide between readings of one sensor and time.
        if (!options_.as_arrived) std::ranges::stable_sort(files_, {}, &StreamFile::path);
        return Ok{};
    }

    Status open_outputs() {
        std::vector<Assignment> wanted = collect(options_.outputs, split_assignment);
        if (wanted.empty()) wanted.push_back({last_query_.empty() ? inputs_.begin()->second.name : last_query_, ""});
        std::vector<std::string> places;
        for (Assignment& output : wanted) {
            if (output.file == "-") output.file.clear();
            const std::string kind = dataflow_.catalog().kind_of(output.name);
            if (kind != "query" && kind != "stream")
                return dataflow_.catalog().not_found(output.name, {"query", "stream"});
            DECANT_TRY(kind_of(output));
            DECANT_TRY(claim(output.file, places));
        }
        const std::string report_file = options_.report == "-" ? "" : options_.report.value_or("");
        if (options_.report) DECANT_TRY(claim(report_file, places));
        for (const Assignment& output : wanted) DECANT_TRY(open_output(output));
        if (!options_.report) return Ok{};
        DECANT_LET(page, Output::open(report_file, {.is_gzip = report_file.ends_with(".gz")}));
        report_output_ = outputs_.emplace_back(page);
        report_ = RunReport::make(dataflow_, collect(wanted, &Assignment::name));
        return Ok{};
    }

    // Adds an output's file to the `places` of the others. An empty one is standard output.
    Status claim(const std::string& file, std::vector<std::string>& places) const {
        const std::string place = file.empty() ? "/dev/stdout" : file;
        const auto is_there = [&](const std::string& other) { return is_same_file(place, other); };
        if (std::ranges::any_of(places, is_there))
            return Error{"usage", "two outputs would go to one place",
                         "write --output NAME=FILE, with a file for each"};
        if (std::ranges::any_of(read_files_, is_there))
            return Error{"usage", place + " is an input, and would be overwritten"};
        places.push_back(place);
        return Ok{};
    }

    [[nodiscard]] Result<OutputKind> kind_of(const Assignment& output) const {
        if (output.file.empty()) return OutputKind{output_format(options_.format)};
        return output_kind_of(output.file, options_.format);
    }

    Status open_output(const Assignment& wanted) {
        const auto is_pipe = [](const std::string& file) {
            std::error_code ignored;
            return !fs::is_regular_file(file, ignored);
        };
        DECANT_LET(kind, kind_of(wanted));
        const bool is_live = options_.as_arrived && std::ranges::any_of(read_files_, is_pipe);
        DECANT_LET(output, Output::open(wanted.file, {kind.is_gzip, is_live}));
        outputs_.push_back(output);
        runtime_.subscriptions.subscribe(
            wanted.name, output, {.format = kind.format, .quality = options_.quality, .zone = options_.zone}, true);
        return Ok{};
    }

    Status read_inputs() {
        for (const auto& [input, file] : files_) {
            DECANT_TRY(input->reader.read(file));
            facts_.files.push_back({input->name, file.path, input->reader.rows()});
        }
        for (auto& [name, input] : inputs_) DECANT_TRY(input.recording.sort());
        // The streams move on side by side, a batch at a time.
        for (Time time = min_time; time != max_time;) {
            time = max_time;
            for (const auto& [name, input] : inputs_)
                time = std::min(time, input.recording.upcoming(limits::batch_rows - 1));
            // A swap must not find one stream of a JOIN far ahead of another.
            Time next = max_time;
            for (const auto& [name, input] : inputs_) next = std::min(next, input.recording.upcoming());
            if (inputs_.size() > 1) time = std::min(time, std::max(next, dataflow_.next_tuner_call()));
            for (auto& [name, input] : inputs_) DECANT_TRY(input.recording.play_through(time));
            if (time != max_time) show_progress([&] { return "cleaned up to " + time_text(time); });
        }
        return Ok{};
    }

    [[nodiscard]] std::string streams_summary() const {
        std::string text;
        for (const auto& [name, input] : inputs_) {
            const RunningStream& stream = *dataflow_.streams().at(name);
            const uint64_t blanked = stream.reject_counts.blanked();
            text += fmt::format("stream {}: {} received, {} accepted, {} rejected{}\n", input.name, stream.received(),
                                stream.gate.accepted(), stream.reject_counts.readings(),
                                blanked > 0 ? fmt::format(", {} blanked", blanked) : "");
            text += reasons_in(stream.reject_counts) + input.finder.notes() + input.reader.notes();
        }
        return text;
    }

    [[nodiscard]] std::string summary() const {
        std::string text;
        for (const auto& [name, table] : dataflow_.catalog().tables)
            if (const size_t reversed = table->reversed_rows(); reversed > 0)
                text += fmt::format("table {}: {} rows, {} reversed and so ignored\n", name, table->rows(), reversed);
        text += streams_summary();
        for (const auto& [name, query] : dataflow_.queries()) {
            text += fmt::format("query {}: {} emitted, {} rejected\n", name, query->publisher.rows(),
                                query->reject_counts.total());
            text +=
                reasons_in(query->reject_counts) + cause_summary(query->reject_counts.causes) + tuning_notes_.at(name);
        }
        for (const auto& [name, training] : dataflow_.trainings())
            text += model_note(show_model(dataflow_, name)) + reasons_in(training->reject_counts);
        for (const std::string& name : shown_models_)
            if (dataflow_.catalog().models.contains(name)) text += line_of(show_model(dataflow_, name));
        return text;
    }

    const RunOptions& options_;
    std::vector<std::string> read_files_;  // No output may overwrite them.
    Runtime runtime_;
    Dataflow& dataflow_ = runtime_.dataflow;
    std::string last_query_;
    std::vector<command::SaveModel> saves_;
    std::set<std::string> shown_models_;
    ByName<std::string> tuning_notes_;
    Outputs outputs_;
    ByName<Input> inputs_;
    std::vector<StreamFile> files_;
    RunFacts facts_{options_.command, options_.script};
    std::shared_ptr<Output> report_output_;
    std::unique_ptr<RunReport> report_;
};

}  // namespace

Status tune_script(const RunOptions& options) {
    return Run(options).tune();
}

Status run_script(const RunOptions& options) {
    return Run(options).run();
}

}  // namespace decant
