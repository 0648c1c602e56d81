// Swaps, and the tuner that makes them.
#include <cmath>
#include <fmt/format.h>

#include "daemon/runtime/runtime.h"
#include "tests/unit/catch.h"
#include "tests/unit/harness.h"

namespace decant::testing {
namespace {

constexpr Time origin = 1'700'000'000 * second;
constexpr double truth = 20;
const std::string stream = "CREATE STREAM s (ts TIME, sensor KEY, v REAL) EVERY 1s LATENESS 3s REPLAY;";

// Sensors with normal noise. Some readings come up to two seconds after later ones.
Batch readings(const Schema& schema, int from_s, int to_s, int sensors, Rng& rng) {
    Batch batch(schema, std::make_shared<KeyTable>());
    for (int at = from_s; at < to_s; ++at) {
        for (int sensor = 0; sensor < sensors; ++sensor) {
            const Time time = origin + ((at - (sensor % 3)) * second);
            batch.start_row(time, batch.keys->intern(fmt::format("m{}{}", sensor, '\0')), RowState::kept, {});
            batch.columns[0].reals.push_back(truth + rng.normal());
        }
    }
    return batch;
}

// Of a query whose columns are a total, a count and a mean.
struct Totals final : Receiver {
    double total = 0;
    double count = 0;
    double rows = 0;
    double held = 0;

    void push(const Batch& batch) override {
        for (size_t row = 0; row < batch.size(); ++row) {
            const Measurement mean = batch.columns[2].measurement(row);
            total += batch.columns[0].reals[row];
            count += batch.columns[1].reals[row];
            rows += 1;
            held += std::abs(mean.value - truth) <= Level().confidence(mean.total_variance()) ? 1 : 0;
        }
    }
    void advance(const Progress& /*progress*/) override {}
};

TEST_CASE("a thousand swaps lose no reading, count none twice, and leave the bars true", "[tuning]") {
    constexpr int sensors = 12;
    for (const char* query :
         {"AUTO(2s TO 30s)", "AUTO(2 TO 30) ROWS",
          "AUTO(2s TO 10s) MERGE sum(total) AS total, sum(n) AS n, avg(v) AS v",
          "AUTO(2s TO 9s) SMOOTH sum(total) AS total, sum(n) AS n, avg(v) AS v OVER AUTO(10s TO 30s)"}) {
        INFO(query);
        const Compiled compiled = compile(fmt::format(
            "{} CREATE QUERY q AS FROM s SMOOTH sum(v) AS total, count(*) AS n, avg(v) AS v OVER {};", stream, query));
        Totals totals;
        Transcript rejects(*compiled.plan);
        Rig rig(compiled, totals, rejects);
        Rng rng(1);
        double sent = 0;
        int now = 0;
        for (int swap = 0; swap < 1'000; ++swap) {
            const int until = now + 1 + static_cast<int>(rng.below(40));
            const Batch batch = readings(compiled.stream->schema, std::exchange(now, until), until, sensors, rng);
            for (const double value : batch.columns[0].reals) sent += value;
            rig.gate.push(batch, min_time);
            Parameters proposal{rig.pipeline->parameters().epoch, {}};
            for (const Tunable& tunable : compiled.plan->tunables) {
                const double step = tunable.unit == Tunable::Unit::rows ? 1 : second;
                proposal.values.push_back(step *
                                          std::round(std::lerp(tunable.lowest, tunable.highest, rng.uniform()) / step));
            }
            REQUIRE(static_cast<bool>(rig.pipeline->apply(proposal)));
        }
        rig.gate.flush();
        CHECK(rejects.rejects.empty());
        CHECK(totals.count == now * sensors);
        CHECK(std::abs(totals.total - sent) < 1e-9 * sent);
        CHECK(totals.held / totals.rows >= 0.985);
    }
}

struct Lines final : Subscriber {
    std::string text;
    void write(const std::string& /*header*/, std::string_view lines, size_t /*rows*/) override { text += lines; }
};

// A runtime with a query q, whose rows and changes are kept.
struct Bench {
    explicit Bench(const std::string& query) {
        REQUIRE(static_cast<bool>(runtime.executor.execute(stream + "CREATE QUERY q AS FROM s " + query)));
        runtime.subscriptions.subscribe("q", rows, {});
        runtime.subscriptions.subscribe("sys.tuning", changes, {});
    }

    void feed(int from_s, int to_s, size_t batch_rows = limits::batch_rows) {
        const Batch all = readings(runtime.dataflow.catalog().streams.at("s")->schema, from_s, to_s, sensors, rng);
        Batch part = all;
        for (size_t row = 0; row < all.size(); row += batch_rows) {
            part.clear();
            part.append(all, row, std::min(all.size(), row + batch_rows));
            runtime.dataflow.push("s", part);
        }
    }
    [[nodiscard]] RunningQuery& query() const { return *runtime.dataflow.queries().at("q"); }
    [[nodiscard]] double window_s() const { return query().pipeline->parameters().values.back() / second; }

    Runtime runtime{{}};
    Rng rng{1};
    int sensors = 20;
    std::shared_ptr<Lines> rows = std::make_shared<Lines>();
    std::shared_ptr<Lines> changes = std::make_shared<Lines>();
};

TEST_CASE("tuning does not depend on the batches", "[tuning]") {
    const std::string query =
        "SAMPLE AUTO(0.1 TO 1) SMOOTH avg(v) AS v OVER AUTO(2s TO 1m) REQUIRE confidence(v) <= 0.8 MINIMIZE work;";
    Bench whole(query);
    Bench cut(query);
    whole.feed(0, 800);
    cut.feed(0, 800, 7);
    CHECK(whole.query().tuner.tally().swaps > 1);
    CHECK(whole.changes->text == cut.changes->text);
    CHECK((whole.rows->text == cut.rows->text));
}

TEST_CASE("a query is tuned while its MERGE follows windows that another query tunes", "[tuning]") {
    Bench bench(
        "SMOOTH avg(v) AS v OVER AUTO(2s TO 20s);"
        "CREATE QUERY below AS FROM q JOIN (FROM s SMOOTH avg(v) AS w OVER AUTO(2s TO 1m)) USING (sensor) WITHIN 2m "
        "MERGE avg(w) AS w REQUIRE amount(w) >= 200;");
    bench.feed(0, 800);
    // Twenty sensors give 200 readings in ten seconds.
    CHECK(bench.runtime.dataflow.queries().at("below")->pipeline->parameters().values.back() >= 10.0 * second);
}

TEST_CASE("a swap that makes the live rows worse is taken back", "[tuning]") {
    Bench bench("SMOOTH avg(v) AS v OVER AUTO(2s TO 1m START 40s) REQUIRE confidence(v) <= 0.5 TUNE PARTITION 200s;");
    bench.feed(0, 1'000);
    Tuner& tuner = bench.query().tuner;
    // To just after a round, so that the next cannot mend things first.
    int now = 1'000;
    for (const uint64_t rounds = tuner.tally().rounds; tuner.tally().rounds == rounds; ++now) bench.feed(now, now + 1);
    REQUIRE(tuner.report(0).status == TuningStatus::met);

    // A verdict that is wrong, as one is when the data changes under it.
    const double before_s = bench.window_s();
    RoundResult result{
        .calibration = {}, .replays = 1, .partition = 200 * second, .expects = {true}, .infeasible = {false}};
    result.proposal = Parameters{bench.query().pipeline->parameters().epoch, {2.0 * second}};
    tuner.finish_round(result);
    REQUIRE(bench.window_s() == 2);
    bench.feed(now, now + 100);
    CHECK(bench.window_s() == before_s);
    CHECK(bench.changes->text.find(R"("cause":"rollback")") != std::string::npos);

    tuner.finish_round(result);
    CHECK(bench.window_s() == before_s);
}

TEST_CASE("a mirror in a hurry keeps little in advance, and grows when a longer window is needed", "[tuning]") {
    for (const bool high_rate : {false, true}) {
        INFO(high_rate);
        Bench bench("SMOOTH avg(v) AS v OVER AUTO(2s TO 10m) REQUIRE confidence(v) <= 1;");
        bench.sensors = 64;
        bench.feed(0, 100);
        Tuner& tuner = bench.query().tuner;
        tuner.halve_mirror();
        REQUIRE(tuner.mirror()->one_in() == 2);
        tuner.set_high_rate(high_rate);
        bench.feed(100, 3'000);
        // (2.5758 / 1) squared is 6.6; eight partitions of ten windows of at most 10 s make 800 s.
        CHECK((bench.window_s() >= 7 && bench.window_s() <= 10));
        const double kept_s = to_seconds(tuner.mirror()->length());
        CHECK((high_rate ? kept_s < 1'000 : kept_s > 2'800));

        REQUIRE(static_cast<bool>(bench.runtime.executor.execute("ALTER QUERY q REQUIRE confidence(v) <= 0.2;")));
        bench.feed(3'000, 9'000);
        // (2.5758 / 0.2) squared is 166.
        CHECK((bench.window_s() >= 166 && bench.window_s() <= 249));
    }
}

TEST_CASE("a parameter that is pinned or paused stays, and moves again when it is let go", "[tuning]") {
    for (const auto& [hold, release] :
         {std::pair("SET smooth.window = 2s", "RESET smooth.window"), std::pair("PAUSE", "RESUME")}) {
        Bench bench("SMOOTH avg(v) AS v OVER AUTO(2s TO 1m) REQUIRE confidence(v) <= 0.5;");
        REQUIRE(static_cast<bool>(bench.runtime.executor.execute(fmt::format("ALTER QUERY q {};", hold))));
        bench.feed(0, 1'000);
        CHECK(bench.window_s() == 2);
        CHECK(bench.query().tuner.report(0).status == TuningStatus::unmet);
        REQUIRE(static_cast<bool>(bench.runtime.executor.execute(fmt::format("ALTER QUERY q {};", release))));
        // (2.5758 / 0.5) squared is 26.5.
        CHECK((bench.window_s() >= 27 && bench.window_s() <= 40));
    }
}

}  // namespace
}  // namespace decant::testing
