// libFuzzer's entry, for the target that $FUZZ_TARGET names. run.py has the list, and the seeds.
#include <cstring>

#include "cleaning/model/model_file.h"
#include "daemon/compat/v1.h"
#include "daemon/connectors/mqtt/sparkplug/payload.h"
#include "daemon/connectors/registry.h"
#include "daemon/io/unpacking.h"
#include "daemon/state/checkpoint.h"
#include "daemon/state/input_log.h"
#include "daemon/state/state_folder.h"
#include "engine/formats/format.h"
#include "lang/diagnostic.h"

namespace decant {
namespace {

constexpr std::string_view stream =
    "CREATE STREAM s (ts TIME ZONE 'Europe/Rome', id KEY, v REAL MISSING (-1, 'MM'), w REAL FROM 'a.w', n INT, "
    "on BOOL, label TEXT) EVERY 1s LATENESS 2s;";
constexpr std::string_view query = "CREATE QUERY q AS FROM s SMOOTH avg(v) AS v, last(label) AS label OVER 4s;";
constexpr std::string_view readings =
    "s,id=a v=1,w=2 1000000000\ns,id=b v=85,w=0,label=\"x\" 2000000000\ns,id=a v=3,w=-2,n=1i 9000000000\n";

// A runtime whose rows are all encoded.
struct Bench {
    Time wall = min_time;
    Runtime runtime;
    std::shared_ptr<NoSink> nowhere = std::make_shared<NoSink>();

    explicit Bench(std::string_view file = "id,room\na,lab\n")
        : runtime({.read_file = [file](const std::string& /*path*/) { return std::string(file); },
                   .wall = [this] { return wall; },
                   .replay = true}) {}

    bool run(std::string_view script) {
        const auto ran = runtime.executor.execute(script);
        if (!ran) check(!diagnose(ran.error(), script).message.empty(), "an error says what is wrong");
        for (const auto& [name, running] : runtime.dataflow.queries())
            runtime.subscriptions.subscribe(name, nowhere, {});
        return static_cast<bool>(ran);
    }

    void feed(Format format, std::string_view bytes) {
        const auto decoder = make_decoder({.format = format, .stream = "s"}, runtime.dataflow);
        decoder->feed(bytes.substr(0, bytes.size() / 2));
        decoder->feed(bytes.substr(bytes.size() / 2));
        decoder->finish(Decoder::Ending::whole);
        runtime.dataflow.flush_all();
    }
};

void run_with(std::string_view file, std::string_view script) {
    Bench bench(file);
    if (bench.run(std::string(stream).append(script))) bench.feed(Format::line, readings);
}

template <Format format>
void decode(std::string_view bytes) {
    Bench bench;
    bench.run(std::string(stream).append(query));
    for (const Format output : {Format::json, Format::csv, Format::line, Format::table})
        bench.runtime.subscriptions.subscribe("s", bench.nowhere, {output, QualityForm::windows});
    bench.runtime.subscriptions.subscribe("sys.rejects", bench.nowhere, {});
    std::ignore = detect_format(bytes);
    bench.feed(format, bytes);
}

void unpack(std::string_view bytes) {
    const ByteSource text = unpacked([&]() -> Result<std::string_view> {
        const std::string_view piece = bytes.substr(0, 7);
        bytes.remove_prefix(piece.size());
        return piece;
    });
    for (auto piece = text(); piece && !piece->empty();) piece = text();
}

void decode_wide(std::string_view csv) {
    Bench bench;
    bench.run("CREATE STREAM s (ts TIME, depth KEY, v REAL FROM 'T_{depth}' OR 'T({depth})', w REAL) RAGGED;");
    bench.feed(Format::csv, csv);
}

void decode_sparkplug(std::string_view bytes) {
    if (const auto payload = sparkplug::read_payload(bytes))
        for (const sparkplug::Metric& metric : payload->metrics) std::ignore = sparkplug::reading_of(metric);
}

// With a checksum that fits, or nothing would get past that. The first byte of `bytes` picks the encoding.
std::string sealed(std::string_view owner, std::string_view bytes) {
    const uint32_t encoding = bytes.starts_with('\1') ? 1 : Archive::encoding;
    const std::string_view body = bytes.substr(bytes.empty() ? 0 : 1);
    const std::array<uint32_t, 3> header{encoding, crc_of(owner), crc_of(body)};
    return std::string("DCNT").append(reinterpret_cast<const char*>(header.data()), sizeof header).append(body);
}

void recover(std::string_view bytes) {
    if (Checkpoint checkpoint; restore_stored(sealed("checkpoint", bytes), Checkpoint::id, checkpoint))
        std::ignore = Bench().runtime.restore(checkpoint.runtime);
}

void replay(std::string_view bytes) {
    Bench bench;
    bench.run("CREATE STREAM s (ts TIME, site KEY, id KEY, v REAL, w REAL, label TEXT);");
    bench.run(query);
    const std::string record = sealed("seal", bytes);
    const auto size = std::bit_cast<std::array<char, 4>>(static_cast<uint32_t>(record.size()));
    const std::string log = std::string("DREC").append(size.data(), size.size()).append(record).append(bytes);
    std::ignore = replay_log(log, "seal", bench.runtime, bench.wall);
    bench.runtime.dataflow.flush_all();
}

const std::map<std::string_view, void (*)(std::string_view)> targets{
    {"language", [](std::string_view script) { run_with("id,room\na,lab\n", script); }},
    {"table",
     [](std::string_view csv) {
         run_with(csv, "CREATE TABLE t FROM 't'; CREATE QUERY q AS FROM s JOIN t USING (id);");
     }},
    {"dated",
     [](std::string_view csv) {
         run_with(csv,
                  "CREATE TABLE t (id KEY, since TIME, until TIME, x REAL) FROM 't' VALID FROM since TO until;"
                  "CREATE QUERY q AS FROM s JOIN t;");
     }},
    {"model",
     [](std::string_view json) {
         run_with(json,
                  "CREATE MODEL m FROM 'm'; CREATE QUERY q AS FROM s VIRTUALIZE w AS x VIRTUALIZE predict(m) AS p;");
     }},
    {"config",
     [](std::string_view yaml) {
         std::ignore = read_config(std::string(yaml), "/", [](const std::string& name) { return name; });
     }},
    {"line", decode<Format::line>},
    {"json", decode<Format::json>},
    {"csv", decode<Format::csv>},
    {"wide", decode_wide},
    {"sparkplug", decode_sparkplug},
    {"senml", decode<Format::senml>},
    {"packed", unpack},
    {"catalog", [](std::string_view body) { std::ignore = decode_catalog(sealed("catalog", body)); }},
    {"checkpoint", recover},
    {"log", replay},
};

}  // namespace
}  // namespace decant

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    static const auto target = decant::targets.at(secure_getenv("FUZZ_TARGET"));
    target({reinterpret_cast<const char*>(data), size});
    return 0;
}
