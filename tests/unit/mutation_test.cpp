// Damaged input of every kind must give an error or a reject: never a crash, and never a result that depends on
// packets.
#include <fmt/format.h>
#include <random>

#include "daemon/connectors/registry.h"
#include "daemon/connectors/socket/listener.h"
#include "daemon/reports/report.h"
#include "daemon/runtime/runtime.h"
#include "engine/formats/format.h"
#include "lang/diagnostic.h"
#include "tests/unit/catch.h"
#include "tests/unit/harness.h"

namespace decant::testing {
namespace {

std::string mutate(std::string text, std::mt19937& random) {
    static const std::vector<std::string> pieces{",",        " ",
                                                 ";",        "=",
                                                 "\"",       "'",
                                                 "\\",       "\n",
                                                 "\r",       "(",
                                                 ")",        "{",
                                                 "}",        "[",
                                                 ":",        "-",
                                                 ".",        "0",
                                                 "%",        "*",
                                                 "1e999",    "99999999999999999999",
                                                 "NULL",     "\xFF",
                                                 "\xE2\x80", std::string(1, '\0'),
                                                 "1e-320",   "1e308"};
    const auto pick = [&](size_t bound) { return std::uniform_int_distribution<size_t>(0, bound - 1)(random); };
    for (size_t edits = 1 + pick(3); edits > 0; --edits) {
        const std::string piece = pick(3) == 0 ? text.substr(pick(text.size()), pick(20)) : pieces[pick(pieces.size())];
        text.replace(pick(text.size()), pick(4), piece);
    }
    return text;
}

const std::string script =
    "CREATE STREAM s (ts TIME ZONE 'Europe/Rome', sensor KEY, v REAL ACCURACY 1% MISSING (-1, 'MM'), n INT, note TEXT) "
    "EVERY 1s LATENESS 2s;"
    "CREATE QUERY q AS FROM s POINT v BETWEEN -10 AND 5e300 OR note IN ('a', 'b') "
    "VIRTUALIZE CASE WHEN n % 2 = 0 THEN sqrt(v) / n ELSE -v END AS w "
    "SMOOTH avg(v) AS v, quantile(w, 0.9) AS w OVER 4s EVERY 2s MERGE max(v) AS v, count(*) AS n BY sensor QUALITY "
    "LEVEL 95%;";

struct Lines final : Subscriber {
    std::string text;
    void write(const std::string& /*header*/, std::string_view lines, size_t /*rows*/) override { text += lines; }
};

// The query's rows, and the counts at the door.
std::string outcome_of(const std::string& statements, Format format, std::string_view input, size_t packet) {
    Runtime runtime({.read_file = nullptr, .replay = true});
    if (!runtime.executor.execute(statements) || !runtime.dataflow.queries().contains("q")) return "";
    const auto rows = std::make_shared<Lines>();
    runtime.subscriptions.subscribe("q", rows, {});
    const auto decoder = make_decoder({.format = format, .stream = "s"}, runtime.dataflow);
    for (size_t at = 0; at < input.size(); at += packet) decoder->feed(input.substr(at, packet));
    decoder->finish(Decoder::Ending::whole);
    runtime.dataflow.flush_all();
    Json counts = show_streams(runtime.dataflow);
    for (Json& row : counts["rows"]) row.erase("examples");
    return rows->text + line_of(counts);
}

std::string readings(Format format) {
    std::string text = format == Format::csv ? "ts,sensor,v,n,note\n" : "";
    for (int i = 0; i < 8; ++i) {
        const double v = 20 + (i * 0.37);
        if (format == Format::line)
            text += fmt::format("s,sensor=a v={},n={}i,note=\"x y\" 170000000{}000000000\n", v, i, i);
        if (format == Format::csv) text += fmt::format("2024-03-01 12:00:0{},a,{},{},\"x, y\"\r\n", i, v, i);
        if (format == Format::json)
            text += fmt::format(R"({{"ts":170000000{}.5,"sensor":"a","v":{},"n":{},"other":[{{"x":1}}]}})"
                                "\n",
                                i, v, i);
    }
    return text;
}

TEST_CASE("damaged readings give valid output that does not depend on the packets", "[mutation]") {
    const unsigned seed = GENERATE(1U, 2U);
    std::mt19937 random(seed);
    for (const Format format : {Format::line, Format::json, Format::csv}) {
        for (int round = 0; round < 300; ++round) {
            const std::string input = mutate(readings(format), random);
            INFO(input);
            const std::string whole = outcome_of(script, format, input, input.size());
            REQUIRE(outcome_of(script, format, input, 7) == whole);
            for (const std::string_view line : split(trim(whole), '\n')) REQUIRE(Json::accept(line));
        }
    }
}

TEST_CASE("a damaged script runs, or gives an error with its place", "[mutation]") {
    const unsigned seed = GENERATE(1U, 2U);
    std::mt19937 random(seed);
    for (int round = 0; round < 3'000; ++round) {
        const std::string text = mutate(script, random);
        INFO(text);
        if (const auto compiled = try_compile(text); !compiled)
            REQUIRE(diagnose(compiled.error(), text).line > 0);
        else
            REQUIRE(outcome_of(text, Format::csv, readings(Format::csv), 100).find("nan") == std::string::npos);
    }
}

TEST_CASE("a damaged config is read, or gives an error", "[mutation]") {
    const std::string config =
        "control: 127.0.0.1:7400\nsources:\n  - listen: udp://127.0.0.1:${PORT}\n    format: csv\n    stream: s\n"
        "    columns: [ts, v]\nsinks:\n  out: {to: \"file:out.csv\", quality: none}\nscripts: [a.esp]\n";
    const Variables variables = [](const std::string& /*name*/) { return "7402"; };
    REQUIRE(dynamic_cast<ListenerSpec&>(*read_config(config, "/etc", variables)->sources.back()).address.port == 7402);
    const unsigned seed = GENERATE(1U, 2U);
    std::mt19937 random(seed);
    for (int round = 0; round < 2'000; ++round) {
        const std::string text = mutate(config, random);
        INFO(text);
        if (const auto read = read_config(text, "/etc", variables); !read) REQUIRE(read.error().code == "bad_config");
    }
}

}  // namespace
}  // namespace decant::testing
