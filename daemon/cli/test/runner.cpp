// decant test: runs each test in a runtime of its own, under a wall clock that only `wait` and `clock` move.
#include <fmt/format.h>

#include "daemon/cli/commands.h"
#include "daemon/cli/console.h"
#include "daemon/cli/test/expectation.h"
#include "daemon/cli/test/test_file.h"
#include "daemon/io/files.h"
#include "daemon/statements/handler.h"
#include "engine/data/time_reader.h"
#include "engine/formats/format.h"

namespace decant {
namespace {

using Kind = TestStep::Kind;

constexpr Time first_wall_time = 1'704'067'200 * second;  // 2024-01-01

struct Collector final : Subscriber {
    Json rows = Json::array();
    bool ended = false;

    void write(const std::string& /*header*/, std::string_view lines, size_t /*rows*/) override {
        for (const std::string_view line : split(lines, '\n'))
            if (!line.empty()) rows.push_back(Json::parse(line));
    }
    void end() override { ended = true; }
};

// The first word, and the rest.
std::pair<std::string, std::string> split_word(std::string_view text) {
    const std::string_view word = text.substr(0, text.find_first_of(" \t"));
    return {std::string(word), std::string(trim(text.substr(word.size())))};
}

class TestRun {
public:
    TestRun(const TestCase& test, const std::string& path)
        // NOLINTNEXTLINE(*NewDeleteLeaks): it loses track of a std::function in an aggregate.
        : test_(test), folder_(folder_of(path)), runtime_({relative_reader(folder_), [this] { return wall_; }}) {}

    Status run() {
        for (const TestStep& step : test_.steps) {
            watch_expected_names();
            DECANT_TRY(perform(step).at(step.span));
        }
        const auto checks = [](const TestStep& step) { return step.kind == Kind::expect || step.kind == Kind::error; };
        if (std::ranges::none_of(test_.steps, checks))
            return Error{"syntax", "the test expects nothing", "add an expect"};
        return Ok{};
    }

private:
    void watch_expected_names() {
        for (const TestStep& step : test_.steps) {
            const std::string name = split_word(step.argument).first;
            const std::string kind = runtime_.dataflow.catalog().kind_of(name);
            if (step.kind != Kind::expect || kind.empty() || kind == "table") continue;
            std::shared_ptr<Collector>& collector = collectors_[name];
            if (collector && !std::exchange(collector->ended, false)) continue;
            if (!collector) collector = std::make_shared<Collector>();
            runtime_.subscriptions.subscribe(name, collector, {});
        }
    }

    Status perform(const TestStep& step) {
        switch (step.kind) {
            case Kind::statement: return execute(step);
            case Kind::script: return load((folder_ / step.argument).string());
            case Kind::feed: return feed(step);
            case Kind::wait: return wait(step.argument);
            case Kind::clock: return set_clock(step.argument);
            case Kind::expect: return expect(step);
            default: return expect_error(step);
        }
    }

    Status execute(const TestStep& step) {
        const auto done = runtime_.executor.execute(step.argument);
        if (done) return Ok{};
        Error error = done.error();
        if (error.span.offset != Span::nowhere) error.span.offset += step.span.offset;
        return error;
    }

    Status load(const std::string& path) {
        DECANT_LET(script, read_text_file(path));
        const auto done = runtime_.executor.execute(script);
        if (done) return Ok{};
        return Error{done.error().code, located(done.error(), script, path).message};
    }

    Status feed(const TestStep& step) {
        const auto [stream, named_format] = split_word(step.argument);
        if (runtime_.dataflow.builder(stream) == nullptr)
            return runtime_.dataflow.catalog().not_found(stream, {"stream"});
        const auto format = named_format.empty() ? detect_format(step.block) : parse_input_format(named_format);
        if (!format) return Error{"syntax", "no such format", "choose from line, json, csv"};
        std::unique_ptr<Decoder>& decoder = decoders_[stream + ' ' + format_name(*format)];
        if (!decoder)
            decoder = make_decoder({.format = *format, .stream = format_spec(*format).names_stream ? "" : stream},
                                   runtime_.dataflow);
        decoder->set_delivery(runtime_.dataflow.new_delivery());
        decoder->feed(step.block);
        runtime_.dataflow.publish_events();
        return Ok{};
    }

    Status wait(const std::string& text) {
        const auto duration = parse_duration(text);
        if (!duration || *duration >= latest_time - wall_) return Error{"syntax", "wait takes a duration such as 10s"};
        wall_ += *duration;
        runtime_.dataflow.tick(false);
        return Ok{};
    }

    Status set_clock(const std::string& text) {
        DECANT_LET(time, TimeReader({}).read(text));
        wall_ = time.first;
        runtime_.dataflow.tick(false);
        return Ok{};
    }

    Status expect(const TestStep& step) {
        const auto [name, rest] = split_word(step.argument);
        if (same_name(name, "SHOW") || same_name(name, "EXPLAIN")) {
            const auto commands = runtime_.executor.bind(step.argument);
            if (!commands) return Error{commands.error().code, commands.error().text()};
            StatementHost no_daemon;
            DECANT_LET(reply, std::visit(StatementHandler{runtime_, no_daemon}, commands->front()));
            const Json rows = reply.value("rows", Json::array());
            return compare_rows(rows.empty() ? reply.value("measures", rows) : rows, step.block);
        }
        if (!collectors_.contains(name)) return runtime_.dataflow.catalog().not_found(name, {"query", "stream"});
        return compare_rows(std::exchange(collectors_[name]->rows, Json::array()), rest + step.block);
    }

    Status expect_error(const TestStep& step) {
        const auto [code, words] = split_word(step.argument);
        const auto done = runtime_.executor.execute(step.block);
        if (done) return Error{"unexpected", "there was no error"};
        const Error& error = done.error();
        if (error.code == code && error.text().find(words) != std::string::npos) return Ok{};
        return Error{"unexpected", fmt::format("the error is another: {} {}", error.code, error.text())};
    }

    const TestCase& test_;
    std::filesystem::path folder_;
    Time wall_ = first_wall_time;
    Runtime runtime_;
    ByName<std::shared_ptr<Collector>> collectors_;
    ByName<std::unique_ptr<Decoder>> decoders_;
};

struct TestCounts {
    size_t passed = 0;
    size_t failed = 0;
};

Status run_file(const std::string& path, TestCounts& counts) {
    DECANT_LET(text, read_text_file(path));
    const auto tests = parse_test_file(text);
    if (!tests) return located(tests.error(), text, path);
    for (const TestCase& test : *tests) {
        const Status status = TestRun(test, path).run();
        ++(status ? counts.passed : counts.failed);
        if (status) continue;
        // The message may hold a table of the rows.
        const std::string failure = diagnose(status.error(), text).text(printable(path));
        print(printable_lines(fmt::format("FAILED: {}\n{}\n", test.title, failure)));
    }
    return Ok{};
}

}  // namespace

Status run_tests(const std::vector<std::string>& paths) {
    TestCounts counts;
    for (const std::string& path : paths)
        if (exit_status(run_file(path, counts)) != exit_done) ++counts.failed;
    print(fmt::format("{} passed, {} failed\n", counts.passed, counts.failed));
    return counts.failed == 0 ? Status(Ok{}) : already_reported();
}

}  // namespace decant
