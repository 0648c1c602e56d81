// decant send: decodes files here, where they can be put in order, and feeds the rows to a daemon.
#include <fmt/format.h>
#include <thread>

#include "daemon/cli/commands.h"
#include "daemon/cli/console.h"
#include "daemon/cli/recording.h"
#include "daemon/io/files.h"
#include "daemon/runtime/runtime.h"
#include "lang/lexis.h"

namespace decant {
namespace {

class Relay final : public Destination {
public:
    Relay(const Schema& schema, Client& client)
        : client_(client),
          encoder_(Encoder::make(schema, Level(), {.omit_absent = true})),
          revision_encoder_(Encoder::make(schema, Level(), {.omit_absent = true, .revisions = Revisions::marked})) {}

    void push(const Batch& batch) override {
        for (size_t row = 0; row < batch.size(); ++row) {
            if (std::exchange(file_, batch.deliveries[row]) != batch.deliveries[row])
                lines_ += fmt::format("{{\"_file\":{}}}\n", file_);
            (batch.revisions[row] == 0 ? encoder_ : revision_encoder_)->encode_row(batch, row, min_time, lines_);
        }
        rows_ += batch.size();
    }

    void reject(const Problem& problem, std::string_view raw, Time /*after*/) override {
        if (rejects_++ == 0) first_problem_ = problem.detail;
        lines_ += fmt::format(R"({{"_reject":"{}","detail":)", reason_name(problem.reason));
        append_json_string(lines_, problem.detail);
        append_json_string(lines_ += R"(,"raw":)", raw);
        append_json_string(lines_ += R"(,"key":)", problem.key);
        if (problem.time != min_time) lines_ += fmt::format(R"(,"seen":{})", problem.time);
        lines_ += problem.keeps_row ? ",\"keeps_row\":true}\n" : "}\n";
    }

    // The rows go as bare numbers, so the daemon must be told in which units they came.
    void tell_units(const ColumnUnits& units) {
        for (const auto& [column, unit] : units.all()) {
            append_json_string(lines_ += R"({"_unit":)", unit);
            append_json_string(lines_ += R"(,"column":)", column);
            lines_ += "}\n";
        }
    }

    Status status() override { return client_.send(std::exchange(lines_, {})); }

    [[nodiscard]] std::string summary() const {
        if (rejects_ == 0) return fmt::format("{} sent\n", rows_);
        return fmt::format("{} sent, {} rejected\n  such as {}\n", rows_, rejects_, printable(first_problem_));
    }

private:
    Client& client_;
    std::unique_ptr<Encoder> encoder_;
    std::unique_ptr<Encoder> revision_encoder_;  // It would rename a stream's own column `revision`.
    std::string lines_;
    Delivery file_ = delivery::unchecked;  // That of the last row.
    uint64_t rows_ = 0;
    uint64_t rejects_ = 0;
    std::string first_problem_;
};

Result<std::shared_ptr<const StreamSpec>> fetch_stream(Client& client, const std::string& name) {
    DECANT_LET(reply, client.ask("EXPLAIN " + quoted_name(name) + ";"));
    const std::string statement = reply.value("statement", "");
    Runtime scratch({relative_reader({})});
    const Json tables = reply.value("tables", Json::object());
    for (const auto& [table, its] : tables.items())
        DECANT_TRY(scratch.executor.define({table, its.value("script", ""), its.value("file", "")}));
    const auto commands = scratch.executor.bind(statement);
    const auto* create =
        commands && !commands->empty() ? std::get_if<command::CreateStream>(commands->data()) : nullptr;
    if (create == nullptr) return Error{"unknown_stream", quote(name) + " is not a stream that can be fed"};
    const Json units = reply.value("units_seen", Json::object());
    for (const auto& [column, unit] : units.items())
        if (unit.is_string()) create->stream->units->settle(column, unit.get<std::string>());
    return create->stream;
}  // NOLINT(*NewDeleteLeaks): it loses track of a std::function in an aggregate.

Status play_at_speed(Recording& recording, double speed) {
    using Seconds = std::chrono::duration<double>;
    const auto start = std::chrono::steady_clock::now();
    const Time first = recording.upcoming();
    for (Time next = first; next != max_time; next = recording.upcoming()) {
        const Seconds due(std::min(to_seconds(next - first) / speed, to_seconds(longest_duration)));
        std::this_thread::sleep_until(start + std::chrono::duration_cast<std::chrono::nanoseconds>(due));
        DECANT_TRY(recording.play_through(next));
    }
    return Ok{};
}

}  // namespace

Status send_files(const Server& server, const SendOptions& options) {
    InputFinder finder;
    std::vector<InputFile> files;
    for (const std::string& word : options.files) {
        DECANT_LET(found, finder.find({&word, 1}));
        std::ranges::move(found, std::back_inserter(files));
    }
    std::ranges::stable_sort(files, {}, &InputFile::path);

    DECANT_LET(client, Client::connect(server));
    DECANT_LET(stream, fetch_stream(client, options.stream));
    DECANT_TRY(client.ask("FEED " + quoted_name(stream->name) + ";"));
    Relay relay(stream->schema, client);
    Recording recording(stream->schema, relay, Recording::Revised::pass_on);
    InputReader reader(stream, options.input, recording);
    for (const InputFile& file : files) DECANT_TRY(reader.read(file));

    relay.tell_units(*stream->units);
    DECANT_TRY(recording.sort());
    if (options.speed > 0) DECANT_TRY(play_at_speed(recording, options.speed));
    DECANT_TRY(recording.play_through(max_time));
    client.stop_sending();
    DECANT_TRY(client.ask(""));
    print_note(stream->name + ": " + relay.summary() + finder.notes() + reader.notes());
    return reader.verdict();
}

}  // namespace decant
