// The three properties that make the core deterministic, for every operator, on feeds that misbehave in every way.
#include <fmt/format.h>
#include <random>
#include <rapidcheck.h>

#include "cleaning/registry.h"
#include "daemon/runtime/thread_pool.h"
#include "optimizer/control/mirror.h"
#include "optimizer/replay/replay.h"
#include "tests/unit/catch.h"
#include "tests/unit/harness.h"

namespace decant::testing {
namespace {

const std::vector<std::string> queries{
    "POINT v BETWEEN 0 AND 30",
    "POINT v < 25 ELSE NULL WHERE w > 0 SELECT v * w AS product, label",
    "VIRTUALIZE v - w AS gap, gap / v AS share, confidence(v) AS bar",
    "POINT v < 30 SMOOTH avg(v) AS a, sum(v) AS b, min(v) AS c, max(v) AS d, count(*) AS e, stddev(v) AS f OVER 5s",
    "SMOOTH median(v) AS a, quantile(v, 0.8) AS b, first(v) AS c, last(w) AS d, slope(v) AS e OVER 6s EVERY 2s",
    "SMOOTH time_avg(v) AS a, circular_avg(v, w) AS b, increase(w) AS c OVER AUTO(2s TO 20s)",
    "SMOOTH avg(v) AS v, median(w) AS w OVER AUTO(4s TO 20s START 8s) EVERY 2s MERGE max(v) AS v BY site",
    "SAMPLE AUTO(0.25 TO 0.75) JOIN (FROM s SMOOTH avg(w) AS x OVER AUTO(2s TO 8s)) USING (site, sensor) WITHIN 9s",
    "SMOOTH avg(v) AS v OVER 1m ZONE 'Asia/Kathmandu'",
    "POINT v < 30 SMOOTH avg(v) AS a, median(w) AS b OVER AUTO(3 TO 9) ROWS",
    "SMOOTH avg(v) AS v, increase(w) AS w OVER 4 ROWS EVERY 1 ROWS SMOOTH max(v) AS v OVER 10s",
    "SMOOTH avg(v) AS v OVER 2 ROWS SMOOTH slope(v) AS v OVER 3 ROWS",
    "SMOOTH avg(v) AS v OVER 2 ROWS SMOOTH avg(v) AS v OVER 2 ROWS MERGE avg(v) AS v OVER 5s",
    "POINT v < 30 SMOOTH avg(v) AS v OVER 4s MERGE avg(v) AS v, count(*) AS n BY site",
    "JOIN rooms USING (sensor) MERGE median(v) AS v BY room OVER 3s SMOOTH avg(v) AS v OVER 9s",
    "WHERE v > 18 MERGE count(v) AS n, max(w) AS w BY label",
    "SMOOTH count(*) AS n OVER 3s ARBITRATE site FOR sensor BY n MERGE count(*) AS n BY site",
    "ARBITRATE site FOR sensor BY v",
    "POINT v < 30 SAMPLE 0.3",
    "WHERE w > 1 SAMPLE AUTO(0.4 TO 1.5 START 0.4) SMOOTH sum(v) AS v, last(label) AS label OVER 7s",
    "SAMPLE 0.2 USING mean MERGE avg(v) AS v, count(*) AS n",
    "SAMPLE 2.5 SMOOTH w USING ewma SMOOTH avg(w) AS w OVER 3 ROWS",
    "RESAMPLE EVERY 700ms MAX GAP 5s",
    "POINT v < 30 RESAMPLE EVERY 2s MAX GAP 9s USING hold MERGE avg(w) AS w",
    "SPECTRUM v OVER 8 ROWS EVERY 4 ROWS",
    "SPECTRUM w OVER AUTO(4 TO 12) ROWS MERGE max(amplitude) AS peak BY frequency OVER 20s",
    "SMOOTH v, w USING lowpass(order => 3) SMOOTH v USING highpass VIRTUALIZE vote(1, possibly(v > 1)) AS b",
    "DEDUPLICATE ON (label) WITHIN 3s",
    "POINT v < 30 DEADBAND v AUTO(0.5 TO 4), w 6 HEARTBEAT 9s SMOOTH avg(v) AS v OVER 5s",
    "POINT v < 30 COMPRESS v WITHIN AUTO(0.5 TO 4), w WITHIN 6 MAX DELAY 9s",
    "COMPRESS v WITHIN 8 SMOOTH avg(v) AS v, max(w) AS w OVER 5s",
    "POINT abs(v - lag(v)) < 9 VIRTUALIZE lag(label) AS was, held(w > 2, 2s) AS long WHERE changed(long) OR w > 7",
    "SMOOTH v USING model(m) SMOOTH avg(v - predict(m)) AS miss OVER AUTO(2s TO 6s)",
    "SMOOTH v, w USING auto MERGE v, w USING auto",
    "POINT w < 9 SMOOTH v USING hampel(window => 4s) SMOOTH avg(v) AS v OVER AUTO(2s TO 6s)",
    "SMOOTH v USING trend(window => 8, degree => 2) SMOOTH w USING kalman",
    "WHERE w > 0 SMOOTH v USING speed(max => 4, window => 3) MERGE avg(v) AS v, count(*) AS n REJECT OUTLIERS",
    "SMOOTH avg(v) AS v OVER 2s MERGE v USING buddy MERGE max(v) AS v BY site REJECT 1 SIGMA",
    "VIRTUALIZE w AS x, 0 AS y MERGE v BY label OVER 3s USING buddy(radius => 5)",
    "FLAG v USING spike(fail => 9), rate(suspect => 3) FLAG w USING flat(suspect => 2s, tolerance => 3)",
    "FLAG v USING attenuated(window => 4s, suspect => w, fail => 1)",
    "FLAG v USING climatology(months => (10, 12), suspect => (w, 20))",
    "JOIN gains SELECT v * gain AS v SMOOTH avg(v) AS v OVER 5s",
    "SMOOTH USING presence(epoch => 500ms) ARBITRATE site FOR sensor BY read_rate MERGE count(*) AS n BY site",
    "JOIN (FROM s SMOOTH avg(w) AS mean OVER 3s MERGE avg(mean) AS mean BY site) USING (site) WITHIN 6s",
    "JOIN (FROM s SELECT w AS other, label) USING (label) WITHIN 2s SMOOTH avg(other - v) AS gap OVER 5s",
    // These start with the kinds of v and w.
    "COUNTER, COUNTER WRAPS AT 10: SMOOTH increase(v) AS v, increase(w) AS w, count(*) AS n OVER 5s MERGE sum(w) AS w",
    "STEPS, COUNTER: SMOOTH time_avg(v) AS v, increase(w) AS w OVER 6s EVERY 2s",
    "ANGLE, PULSES: RESAMPLE EVERY 700ms SMOOTH v USING ewma SMOOTH median(v) AS a, slope(v) AS b, sum(w) AS w OVER 4s",
    "STEPS, ANGLE: SAMPLE 2 MERGE avg(v) AS v, stddev(w) AS w OVER 3s",
};

const std::vector<std::string> stream_options{
    "EVERY 1s LATENESS 2s REPLAY",
    "LATENESS 0 MAX AHEAD 1m FORGET AFTER 30s REPLAY",
    "EVERY 1s CLOCK PER SENSOR MAX AHEAD 1m FORGET AFTER 2m REPLAY",
    "EVERY 1s LATENESS 1s MAX AHEAD 1m FORGET AFTER 1m",
    "EVERY 1s LATENESS 2s FORGET AFTER 1m REPLAY TWINS BY (site)",
};

Compiled compile_query(const std::string& query, const std::string& options) {
    const size_t colon = query.find(": ");
    const bool has_kinds = colon != std::string::npos;
    const size_t comma = query.find(',');
    return compile(fmt::format(
        "CREATE STREAM s (ts TIME, site KEY, sensor KEY, v REAL ACCURACY 1% {}, w REAL NOISE 0.5 CORRELATION 0.5 {}, "
        "label TEXT) {}; CREATE TABLE rooms FROM 'rooms.csv'; CREATE MODEL m FROM 'm.json'; "
        "CREATE TABLE gains (sensor KEY, since TIME, until TIME, gain REAL) FROM 'gains.csv' VALID FROM since TO until;"
        "CREATE QUERY q AS FROM s {};",
        has_kinds ? query.substr(0, comma) : "", has_kinds ? query.substr(comma + 1, colon - comma - 1) : "", options,
        query.substr(has_kinds ? colon + 1 : 0)));
}

// Readings, and between them the events that no batch can span.
class Scenario {
public:
    Scenario(const StreamSpec& stream, uint64_t seed)
        : random_(seed), rows_(stream.schema, std::make_shared<KeyTable>()), part_(rows_) {
        Time now = 1'700'000'000 * second;
        for (int round = pick(150); round > 0; --round) {
            now += chance(0.02) ? pick(200) * second : second;
            for (int sensor = 0; sensor < 5; ++sensor)
                if (chance(sensor == 4 ? 0.1 : 0.85)) add_reading(now, sensor);
            if (chance(0.06)) events_[rows_.size()] = static_cast<Event>(pick(3));
        }
    }

    [[nodiscard]] size_t size() const { return rows_.size(); }
    int pick(int bound) { return std::uniform_int_distribution(0, bound - 1)(random_); }

    // In batches of `longest` rows at most.
    void play(Rig& rig, size_t begin, size_t end, int longest, bool swaps = true) {
        while (begin < end) {
            if (const auto event = events_.find(begin); event != events_.end())
                happen(event->second, rig, begin, swaps);
            const auto next = events_.upper_bound(begin);
            const size_t stop = std::min(
                {begin + 1 + static_cast<size_t>(pick(longest)), end, next == events_.end() ? end : next->first});
            part_.clear();
            part_.append(rows_, begin, stop);
            rig.gate.push(part_, wall_at(begin));
            begin = stop;
        }
    }

private:
    enum class Event : uint8_t { silence, flush, swap };

    bool chance(double probability) { return std::bernoulli_distribution(probability)(random_); }

    void add_reading(Time now, int sensor) {
        Time time = now + (chance(0.5) ? millisecond * 250 * pick(4) : 0);
        if (chance(0.05)) time -= pick(12) * second;
        if (chance(0.01)) time += pick(2) == 0 ? 40 * second : day;
        std::string key;
        append_key_part(key, chance(0.85) == (sensor < 2) ? "north" : "south");
        append_key_part(key, fmt::format("s{}", sensor));
        rows_.start_row(time, rows_.keys->intern(key), RowState::kept, {});
        const double v = chance(0.05) ? 85 : std::normal_distribution(20.0, 2.0)(random_);
        rows_.columns[0].reals.push_back(chance(0.05) ? null_real : v);
        rows_.columns[1].reals.push_back(chance(0.05) ? absent_real : pick(10));
        rows_.columns[2].texts.push_back(chance(0.5) ? "on" : "off");
    }

    [[nodiscard]] Time wall_at(size_t row) const {
        return (1'800'000'000 * second) + (std::distance(events_.begin(), events_.upper_bound(row)) * 4 * second);
    }

    void happen(Event event, Rig& rig, size_t row, bool swaps) const {
        if (event == Event::silence) rig.gate.tick(wall_at(row), false);
        if (event == Event::flush) rig.gate.flush();
        if (event != Event::swap || !swaps) return;
        Parameters proposal = rig.pipeline->parameters();
        for (size_t i = 0; i < proposal.values.size(); ++i) {
            const Tunable& tunable = rig.pipeline->plan()->tunables[i];
            proposal.values[i] = tunable.lowest * static_cast<double>(1 + (row % 3));
        }
        RC_ASSERT(static_cast<bool>(rig.pipeline->apply(proposal)));
    }

    std::mt19937_64 random_;
    Batch rows_;
    Batch part_;
    std::map<size_t, Event> events_;  // By the row that they come before.
};

constexpr int whole = 1'000;

void for_every_query(const std::function<void(const Compiled&, Scenario&)>& property) {
    for (const std::string& query : queries) {
        for (const std::string& options : stream_options) {
            const Compiled compiled = compile_query(query, options);
            const auto result = rc::detail::checkTestable([&] {
                Scenario scenario(*compiled.stream,
                                  *rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<uint64_t>())));
                property(compiled, scenario);
            });
            std::ostringstream story;
            rc::detail::printResultMessage(result, story);
            INFO(query << "\n" << options << "\n" << story.str());
            CHECK(result.is<rc::detail::SuccessResult>());
        }
    }
}

Transcript unbroken_run(const Compiled& compiled, Scenario& scenario) {
    Transcript transcript(*compiled.plan);
    Rig rig(compiled, transcript, transcript);
    scenario.play(rig, 0, scenario.size(), whole);
    rig.gate.flush();
    return transcript;
}

void assert_same_rows(const std::string& actual, const std::string& expected) {
    const std::vector<std::string_view> left = split(actual, '\n');
    const std::vector<std::string_view> right = split(expected, '\n');
    for (size_t i = 0; i < std::min(left.size(), right.size()); ++i)
        if (left[i] != right[i]) RC_FAIL(fmt::format("row {} is\n{}\nand not\n{}", i, left[i], right[i]));
    RC_ASSERT(left.size() == right.size());
}

TEST_CASE("the queries use every operator and every aggregate", "[properties]") {
    std::set<std::string> stages;
    for (const std::string& query : queries) {
        const Compiled compiled = compile_query(query, "");
        for (const Stage& stage : compiled.plan->stages) stages.insert(stage.name);
    }
    CHECK(stages == std::set<std::string>{"arbitrate",  "compute", "deadband",   "deduplicate", "filter", "interpolate",
                                          "resample",   "sample",  "spectrum",   "group",       "join",   "measure",
                                          "merge",      "order",   "per sensor", "point",       "select", "smooth",
                                          "virtualize", "where",   "repair",     "neighbours",  "reject", "flag",
                                          "presence",   "predict", "share",      "compress",    "rebuild"});
    for (const std::string& name : cleaning_registry().aggregate_names)
        CHECK(join(queries).find(name + "(") != std::string::npos);
    for (const auto& method : cleaning_registry().smooth_methods)
        CHECK(join(queries).find("USING " + method.first) != std::string::npos);
}

TEST_CASE("any split into batches gives the same output", "[properties]") {
    for_every_query([](const Compiled& compiled, Scenario& scenario) {
        const Transcript expected = unbroken_run(compiled, scenario);
        Transcript actual(*compiled.plan);
        Rig rig(compiled, actual, actual);
        scenario.play(rig, 0, scenario.size(), 1 + scenario.pick(12));
        rig.gate.flush();
        assert_same_rows(actual.rows, expected.rows);
        RC_ASSERT(actual.rejects == expected.rejects);
    });
}

TEST_CASE("any number of workers gives the same output", "[properties]") {
    for_every_query([](const Compiled& compiled, Scenario& scenario) {
        // It takes even single rows, which the daemon's would not.
        struct Eager : ThreadPool {
            using ThreadPool::ThreadPool;
            [[nodiscard]] size_t least_rows() const override { return 1; }
        } workers(2 + static_cast<size_t>(scenario.pick(3)));
        const Transcript expected = unbroken_run(compiled, scenario);
        Transcript actual(*compiled.plan);
        Rig rig(compiled, actual, actual);
        rig.pipeline->use_workers(workers);
        scenario.play(rig, 0, scenario.size(), whole);
        rig.gate.flush();
        assert_same_rows(actual.rows, expected.rows);
    });
}

TEST_CASE("a snapshot and a restore at any point give the same output", "[properties]") {
    for_every_query([](const Compiled& compiled, Scenario& scenario) {
        const Transcript expected = unbroken_run(compiled, scenario);
        const auto cut = static_cast<size_t>(scenario.pick(static_cast<int>(scenario.size()) + 1));
        Transcript actual(*compiled.plan);
        Rig before(compiled, actual, actual);
        scenario.play(before, 0, cut, whole);
        Rig after(compiled, actual, actual, before.snapshot(), before.pipeline->parameters());
        scenario.play(after, cut, scenario.size(), whole);
        after.gate.flush();
        assert_same_rows(actual.rows, expected.rows);
        RC_ASSERT(actual.rejects == expected.rejects);
    });
}

TEST_CASE("a mirror with the live parameters gives the live output", "[properties]") {
    size_t compared = 0;
    for_every_query([&](const Compiled& compiled, Scenario& scenario) {
        Transcript live(*compiled.plan);
        Rig rig(compiled, live, live);
        const Graph graph(compiled.plan);
        Mirror mirror(graph, *rig.pipeline);
        mirror.set_cut_interval((1 + scenario.pick(30)) * second);
        History history;
        std::string rows;
        for (size_t row = 0; row < scenario.size(); ++row) {
            const Time before = rig.gate.progress().watermark;
            scenario.play(rig, row, row + 1, 1, false);
            // The mirror starts afresh when the stream drops a wrong clock.
            if (rig.gate.progress().watermark < before ||
                mirror.history().taps[0].size() < (history.taps.empty() ? 0 : history.taps[0].size()))
                break;
            if (scenario.pick(20) > 0) continue;
            mirror.take_cut();
            mirror.cut();
            if (mirror.take_cut()) std::tie(history, rows) = std::pair(mirror.history(), live.rows);
        }
        if (history.taps.empty()) return;
        Transcript replayed(*compiled.plan);
        auto tail = Pipeline::instantiate(graph.tail(), rig.pipeline->parameters(), {}, replayed, replayed);
        play(graph, history.whole(), **tail);
        assert_same_rows(replayed.rows, rows);
        compared += rows.empty() ? 0U : 1U;
    });
    CHECK(compared > queries.size());
}

}  // namespace
}  // namespace decant::testing
