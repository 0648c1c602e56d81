#include "daemon/embed/session.h"

#include <fmt/format.h>

#include "daemon/compat/v1.h"
#include "daemon/embed/description.h"
#include "daemon/embed/idle_clock.h"
#include "daemon/embed/own_limits.h"
#include "daemon/io/files.h"
#include "daemon/statements/model_saving.h"
#include "lang/diagnostic.h"

namespace decant {
namespace {

struct SavedSession {
    SavedRuntime runtime;
    bool sorts = false;
    std::string last_query;
    ByName<std::string> waiting{};                           // By stream.
    ByName<std::tuple<std::string, std::string>> untaken{};  // By output: the format, and the rows.

    void persist(Archive& archive) { archive(1, runtime, 2, sorts, 3, last_query, 4, waiting, 5, untaken); }
};

RuntimeOptions options_for(const std::optional<std::filesystem::path>& folder) {
    // Spark saves a snapshot for each key and batch, and the last readings are part of it.
    constexpr size_t last_readings = 1'024;
    const auto refuse = [](const std::string& path) {
        return Error{"no_folder", quote(path) + " is a file, and the script was compiled with no folder"};
    };
    RuntimeOptions options{.read_file = refuse, .replay = true, .last_readings = last_readings};
    options.write_file = [refuse](const std::vector<NewFile>& files) { return refuse(files.front().path); };
    if (folder) {
        options.read_file = relative_reader(*folder);
        options.write_file = relative_writer(*folder);
    }
    return options;
}

}  // namespace

class EmbeddedSession::OutputBuffer final : public Subscriber {
public:
    explicit OutputBuffer(Format its_format) : format(its_format) {}

    [[nodiscard]] bool has_room() const override { return lines.size() < limits::untaken_bytes; }
    void write(const std::string& its_header, std::string_view more, size_t /*rows*/) override {
        if (header.empty()) header = its_header;
        lines += more;
    }
    void miss(size_t rows) override { missed += rows; }

    Format format;
    std::string header;
    std::string lines;
    size_t missed = 0;
};

EmbeddedSession::EmbeddedSession(const std::optional<std::filesystem::path>& folder) : runtime_(options_for(folder)) {}

Status EmbeddedSession::compile(std::string_view script, bool sorts) {
    const auto commands = runtime_.executor.execute(script);
    if (!commands)
        return Error{commands.error().code, std::string(trim(diagnose(commands.error(), script).text("script")))};
    for (const Command& command : *commands) {
        if (const auto* request = std::get_if<command::SaveModel>(&command)) saves_.push_back(*request);
        if (const auto* alter = std::get_if<command::Alter>(&command)) altered_.insert(alter->query);
        const auto* create = std::get_if<command::CreateQueries>(&command);
        if (create != nullptr && dataflow_.queries().contains(create->queries.front()->name))
            last_query_ = create->queries.front()->name;
    }
    sorts_ = sorts;
    open_inputs();
    if (inputs_.empty()) return Error{"usage", "the script creates no stream"};
    for (auto& [name, input] : inputs_) prepare_to_idle(input.stream);
    return Ok{};
}

void EmbeddedSession::open_inputs() {
    for (const auto& [name, stream] : dataflow_.streams())
        if (!is_built_in(name)) inputs_.try_emplace(name, dataflow_, *stream, sorts_);
}

Result<std::string> EmbeddedSession::snapshot() {
    DECANT_TRY(check_is_open());
    if (!altered_.empty() || !saves_.empty())
        return Error{"no_snapshot", "a snapshot cannot keep an ALTER or a SAVE MODEL", "take it out of the script"};
    SavedSession saved{runtime_.save(), sorts_, last_query_};
    for (auto& [name, input] : inputs_) {
        if (input.stream.spec()->timing.stamped_on_arrival)
            return Error{"no_snapshot", name + " has no TIME column, so its times would start again from 1970"};
        saved.waiting[name] = snapshot_of({"waiting"}, input.waiting);
    }
    for (const auto& [name, buffer] : outputs_) saved.untaken[name] = {format_name(buffer->format), buffer->lines};
    return snapshot_of({"libdecant"}, saved);
}

Status EmbeddedSession::restore(std::string_view snapshot) {
    SavedSession saved;
    DECANT_TRY(restore_stored(snapshot, {"libdecant"}, saved));
    DECANT_LET(faults, runtime_.restore(saved.runtime));
    if (!faults.empty()) return Error{"bad_snapshot", join(faults, "; ")};
    sorts_ = saved.sorts;
    last_query_ = saved.last_query;
    open_inputs();
    for (auto& [name, input] : inputs_) DECANT_TRY(restore_from(saved.waiting[name], {"waiting"}, input.waiting));
    for (auto& [name, untaken] : saved.untaken) {
        DECANT_TRY(follow(name, std::get<0>(untaken)));
        outputs_.at(name)->lines = std::move(std::get<1>(untaken));
    }
    return Ok{};
}

Result<std::string> EmbeddedSession::find_output(const std::string& output) const {
    if (output.empty()) return last_query_.empty() ? inputs_.begin()->first : last_query_;
    if (const auto query = dataflow_.queries().find(output); query != dataflow_.queries().end()) return query->first;
    if (const auto stream = dataflow_.streams().find(output); stream != dataflow_.streams().end()) return stream->first;
    return dataflow_.catalog().not_found(output, {"query", "stream"});
}

Status EmbeddedSession::follow(const std::string& output, std::string_view format) {
    DECANT_LET(name, find_output(output));
    const std::optional<Format> parsed = find_format(format, FormatUse::exchange);
    if (!parsed) return Error{"usage", "rows cannot be given as " + quote(format), "use json, csv or line"};
    if (outputs_.contains(name)) return Error{"usage", name + " is followed already"};
    runtime_.subscriptions.subscribe(name, outputs_[name] = std::make_shared<OutputBuffer>(*parsed),
                                     {.format = *parsed});
    return Ok{};
}

Result<std::string> EmbeddedSession::take(const std::string& output) {
    DECANT_LET(name, find_output(output));
    if (!outputs_.contains(name)) return Error{"usage", name + " is not followed", "follow it before the first push"};
    OutputBuffer& buffer = *outputs_.at(name);
    buffer.lines.insert(0, buffer.header);
    return std::exchange(buffer.lines, {});
}

Status EmbeddedSession::check_is_open() const {
    if (has_ended_) return Error{"usage", "the input has been finished"};
    return Ok{};
}

Status EmbeddedSession::check_nothing_missed() {
    for (const auto& [name, buffer] : outputs_)
        if (const size_t rows = std::exchange(buffer->missed, 0); rows > 0)
            return Error{"limit",
                         fmt::format("{} rows of {} are lost, since {} bytes were waiting to be taken", rows, name,
                                     limits::untaken_bytes),
                         "push or advance in smaller steps, and take the rows after each"};
    return Ok{};
}

Status EmbeddedSession::push(const std::string& stream, std::string_view format, std::string_view bytes,
                             TimeSource time_source, bool is_continued) {
    DECANT_TRY(check_is_open());
    if (is_built_in(stream)) return Error{"usage", "only Decant writes to " + stream};
    if (!inputs_.contains(stream)) return dataflow_.catalog().not_found(stream, {"stream"});
    const std::optional<Format> parsed = parse_input_format(format);
    if (!parsed) return Error{"usage", "readings cannot come as " + quote(format), "use json, csv, line or senml"};
    inputs_.at(stream).push(*parsed, bytes, time_source, is_continued);
    return check_nothing_missed();
}

Time EmbeddedSession::upcoming(size_t ahead) const {
    Time time = max_time;
    for (const auto& [name, input] : inputs_) time = std::min(time, input.waiting.upcoming(ahead));
    return time;
}

// The streams move on side by side, in the steps of `decant run`, so that a tuner sees what it would see there.
void EmbeddedSession::play_through(Time end) {
    while (upcoming() <= end) {
        Time time = std::min(end, upcoming(limits::batch_rows - 1));
        if (inputs_.size() > 1) time = std::min(time, std::max(upcoming(), dataflow_.next_tuner_call()));
        for (auto& [name, input] : inputs_) input.play_through(time);
    }
}

Status EmbeddedSession::advance(Time time) {
    DECANT_TRY(check_is_open());
    if (time < earliest_time || time > latest_time) return Error{"bad_time", "times run from 1900 to 2150"};
    Duration step = longest_duration;
    for (auto& [name, input] : inputs_) {
        input.sort();
        step = std::min(step, idle_step(input.stream.spec()->timing));
    }
    // The caller vouches for all the time up to there, so the clocks also run through the gaps between readings.
    while (true) {
        const Time next = std::min(time, upcoming());
        for (auto& [name, input] : inputs_) idle_until(input.stream, next);
        if (next == time) break;
        play_through(std::min(time, next + step) - 1);
    }
    for (auto& [name, input] : inputs_) input.waiting.drop_taken();
    dataflow_.tick(false);
    return check_nothing_missed();
}

Status EmbeddedSession::finish() {
    DECANT_TRY(check_is_open());
    has_ended_ = true;
    for (auto& [name, input] : inputs_) input.sort();
    play_through(max_time - 1);
    for (auto& [name, input] : inputs_) input.waiting.drop_taken();
    dataflow_.flush_all();
    DECANT_TRY(save_model_files(dataflow_, saves_));
    return check_nothing_missed();
}

Result<Json> EmbeddedSession::describe(const std::string& output) const {
    DECANT_LET(name, find_output(output));
    return describe_output(dataflow_.catalog(), name, altered_);
}

Json EmbeddedSession::report() {
    Json streams = show_streams(dataflow_)["rows"];
    for (Json& row : streams) {
        const PushInput& input = inputs_.at(row["name"].get<std::string>());
        row["ignored"] = input.ignored();
        row["waiting"] = input.waiting.size();
    }
    Json models = show_models(dataflow_)["rows"];
    for (Json& row : models)
        if (const auto found = dataflow_.trainings().find(row["name"].get<std::string>());
            found != dataflow_.trainings().end())
            add_reasons(row, found->second->reject_counts);
    return {{"streams", streams}, {"queries", show_queries(dataflow_)["rows"]}, {"models", models}};
}

}  // namespace decant
