// A connector that is defined wholly in this file, and registered by one line, works as the built-in ones do.
#include <fmt/format.h>
#include <mutex>
#include <unistd.h>

#include "daemon/daemon.h"
#include "tests/unit/catch.h"

namespace decant::testing {
namespace {

// What has happened at the far side of the connector.
struct Outside {
    std::vector<std::string> calls;
    int acknowledged = 0;
    std::mutex mutex;
    std::string delivered;
};
std::unique_ptr<Outside> outside;

// `count_to: N` gives the readings 1 to N, one at each tick, and each once.
struct CounterSpec final : SourceSpec {
    [[nodiscard]] Result<std::shared_ptr<Source>> open(SourceHost& host) const override;
    [[nodiscard]] bool is_like(const SourceSpec& running) const override {
        const auto* other = dynamic_cast<const CounterSpec*>(&running);
        return other != nullptr && other->last == last;
    }

    size_t last = 0;
};

class Counter final : public Source {
public:
    Counter(const CounterSpec& spec, SourceHost& host)
        : last_(static_cast<int>(spec.last)), host_(host), decoder_(make_decoder(spec.decode, host.dataflow)) {}

    void start() override {
        count_ = std::stoi("0" + host_.offset("counter"));
        outside->calls.push_back(fmt::format("start {} after {}", last_, count_));
    }
    void tick() override {
        if (!has_backlog()) return;
        host_.dataflow.transaction([&] {
            decoder_->feed(fmt::format("s n={0} {0}000000000\n", ++count_));
            host_.dataflow.commit_offsets({{"counter", std::to_string(count_)}});
        });
        host_.when_durable([count = count_] { outside->acknowledged = count; });
    }
    [[nodiscard]] bool has_backlog() const override { return count_ < last_; }
    void stop() override { outside->calls.push_back(fmt::format("stop {}", last_)); }
    void close() override { outside->calls.push_back(fmt::format("close {}", last_)); }
    [[nodiscard]] Json report() const override { return {{"count_to", last_}, {"count", count_}}; }

private:
    int last_;
    int count_ = 0;
    SourceHost& host_;
    std::unique_ptr<Decoder> decoder_;
};

Result<std::shared_ptr<Source>> CounterSpec::open(SourceHost& host) const {
    if (last == 13) return Error{"unlucky", "it cannot count to 13"};
    return {std::make_shared<Counter>(*this, host)};
}

struct MemoryOutlet final : Outlet {
    Result<Receipt> deliver(const Chunk& chunk) override {
        const std::scoped_lock lock(outside->mutex);
        outside->delivered += chunk.lines;
        return Receipt{};
    }
};

Connector counter_connector() {
    const auto read_source = [](const ConnectorSettings& from) -> Status {
        const auto spec = std::make_shared<CounterSpec>();
        DECANT_TRY(from.values.optional(from.settings, "count_to", spec->last));
        from.config.sources.push_back(spec);
        return from.read_decoding(spec->decode);
    };
    const auto read_sink = [](const ConnectorSettings& from, SinkConfig& sink) -> Status {
        DECANT_TRY(from.read_remote(sink));
        sink.make_outlet = [](const SinkConfig& /*config*/) { return std::make_unique<MemoryOutlet>(); };
        return Ok{};
    };
    return {.title = "a counter",
            .schemes = {{"memory://", "memorys://", 7000, 7001}},
            .source_keys = {"count_to"},
            .read_source = read_source,
            .read_sink = read_sink};
}

struct Site {
    Site() { outside = std::make_unique<Outside>(); }
    Site(const Site&) = delete;
    Site& operator=(const Site&) = delete;
    ~Site() {
        std::error_code ignored;
        std::filesystem::remove_all(folder, ignored);
    }

    [[nodiscard]] Result<DaemonConfig> config_with(const std::string& sources) const {
        std::vector<Connector> connectors = built_in_connectors();
        connectors.push_back(counter_connector());
        const std::string rest =
            "control: 0\nstate: state\nsinks: {out: {to: 'memory://here', format: line, quality: none}}\n";
        return read_config(rest + "sources: " + sources, folder, {}, connectors);
    }

    [[nodiscard]] Setup setup_with(const std::string& sources) const {
        Setup setup(*config_with(sources));
        REQUIRE(
            setup.add_script("CREATE STREAM s (ts TIME, n REAL) LATENESS 0 REPLAY;"
                             "CREATE QUERY q AS FROM s SELECT 10 * n AS tens INTO out;"));
        return setup;
    }

    std::filesystem::path folder = std::filesystem::temp_directory_path() / fmt::format("connectors-{}", getpid());
};

// Serves until `last` is acknowledged. `midway` is called once, when `first` is.
void serve_until(Daemon& daemon, int first, std::function<void()> midway, int last) {
    daemon.network().every(10 * millisecond, [&] {
        if (outside->acknowledged == first && midway) std::exchange(midway, nullptr)();
        if (outside->acknowledged == last) daemon.network().stop();
    });
    daemon.network().every(minute, [&] { daemon.network().stop(); });
    daemon.serve();
    REQUIRE(outside->acknowledged == last);
}

TEST_CASE("a new connector feeds a query, shows itself, follows reloads and keeps its offset", "[connectors]") {
    const Site site;
    {
        Daemon daemon(*site.config_with("[{count_to: 2}]"));
        REQUIRE(daemon.start(site.setup_with("[{count_to: 2}]")));
        const auto reload = [&] {
            CHECK(daemon.source_rows().front() == Json{{"count_to", 2}, {"count", 2}});
            CHECK(daemon.reload(site.setup_with("[{count_to: 2}]")));
            CHECK(daemon.reload(site.setup_with("[{count_to: 9}, {count_to: 13}]")).error().code == "unlucky");
            CHECK(daemon.source_rows().front() == Json{{"count_to", 2}, {"count", 2}});
            CHECK(daemon.reload(site.setup_with("[{count_to: 3}]")));
        };
        serve_until(daemon, 2, reload, 3);
    }
    Daemon daemon(*site.config_with("[{count_to: 5}]"));
    REQUIRE(daemon.start(site.setup_with("[{count_to: 5}]")));
    serve_until(daemon, 5, [&] { CHECK(daemon.runtime().executor.execute("FLUSH s;")); }, 5);

    CHECK(outside->calls == std::vector<std::string>{"start 2 after 0", "close 9", "stop 2", "close 2",
                                                     "start 3 after 2", "stop 3", "start 5 after 3", "stop 5"});
    CHECK(outside->delivered ==
          "q tens=10.0 1000000000\nq tens=20.0 2000000000\nq tens=30.0 3000000000\nq tens=40.0 4000000000\n"
          "q tens=50.0 5000000000\n");
}

TEST_CASE("a new connector's settings are read as strictly as any", "[connectors]") {
    const Site site;
    const auto error_of = [&](const std::string& source) { return site.config_with(source).error().text(); };
    CHECK(site.config_with("[]")->sinks.at(0).address == "memory://here:7000");
    CHECK(error_of("[{count_too: 2}]") == "no key 'count_too' in a source; did you mean 'count_to'?");
    CHECK(error_of("[{count_to: 2, qos: 1}]") == "qos is for MQTT");
    CHECK(error_of("[{stream: s}]").starts_with("a source needs listen, connect, watch or count_to"));
}

}  // namespace
}  // namespace decant::testing
