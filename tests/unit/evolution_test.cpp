// State that one version of the code has written, opened by another.
#include <fmt/format.h>

#include "engine/exec/sensor_states.h"
#include "tests/unit/catch.h"
#include "tests/unit/harness.h"

namespace decant::testing {
namespace {

struct OldTotals {
    static constexpr FrameId id{"totals"};
    float sum = 0;
    std::vector<double> all;
    uint16_t count = 0;

    void add(double value) {
        sum += static_cast<float>(value);
        all.push_back(value);
        ++count;
    }
    void persist(Archive& archive) { archive(1, sum, 2, all, 3, count); }
    [[nodiscard]] std::string text() const { return fmt::format("{} {}", sum, count); }
};

// `all` has gone, `least` is new, and the other two are wider.
struct NewTotals {
    static constexpr FrameId id{"totals"};
    double least = 1'000;
    uint64_t count = 0;
    double sum = 0;

    void add(double value) {
        least = std::min(least, value);
        sum += value;
        ++count;
    }
    void persist(Archive& archive) { archive(1, sum, 3, count, 4, least); }
    [[nodiscard]] std::string text() const { return fmt::format("{} {} {}", sum, count, least); }
};

// From version 2 on the sum is stored in tenths.
struct Tenths : NewTotals {
    static constexpr FrameId id{"totals", 2};

    void persist(Archive& archive) {
        double tenths = 10 * sum;
        archive(1, tenths, 3, count, 4, least);
        sum = archive.frame().version < 2 ? tenths : tenths / 10;
    }
};

struct Retired : OldTotals {
    static constexpr FrameId id{"retired"};
};

struct Newcomer : NewTotals {
    static constexpr FrameId id{"newcomer"};
};

using Seen = std::map<std::string, std::string>;

// Passes rows on, and shows what it remembers of each sensor.
template <class State>
class Probe final : public Operator {
public:
    using Spec = Seen*;
    static constexpr std::string_view quality_rule = "unchanged";
    static FrameId state_id(const Spec& /*spec*/) { return State::id; }

    Probe(const Spec& seen, const OperatorContext& context) : seen_(seen), sensors_(context) {}

    void push(Batch& batch) override {
        for (size_t row = 0; row < batch.size(); ++row) {
            State& state = sensors_.hear(batch.sensors[row]);
            state.add(batch.columns[0].reals[row]);
            (*seen_)[fmt::format("{} {}", State::id.name, batch.keys->part(batch.sensors[row], 0))] = state.text();
        }
        next().push(batch);
    }
    void persist(Archive& archive) override { archive(1, sensors_); }

private:
    Seen* seen_;
    SensorStates<State> sensors_;
};

// The probes come before the real operators of a query.
template <class... States>
Compiled with_probes(Seen& seen) {
    Compiled compiled = compile(
        "CREATE STREAM s (ts TIME, id KEY, v REAL) EVERY 1s REPLAY;"
        "CREATE QUERY q AS FROM s SMOOTH v USING kalman SMOOTH avg(v) AS v, median(v) AS m OVER 20s");
    Plan front(compiled.plan->input);
    (front.add<Probe<States>>("probe", "", &seen), ...);
    const auto plan = std::make_shared<Plan>(*compiled.plan);
    plan->stages.insert(plan->stages.begin(), front.stages.begin(), front.stages.end());
    compiled.plan = plan;
    return compiled;
}

// Sensor a reads the second, and b twice that.
void feed_seconds(Rig& rig, const Compiled& compiled, int first, int end) {
    Batch rows(compiled.stream->schema, std::make_shared<KeyTable>());
    for (int time = first; time < end; ++time) {
        for (const int factor : {1, 2}) {
            rows.start_row(time * second, rows.keys->intern({factor == 1 ? "a" : "b", 2}), RowState::kept, {});
            rows.columns[0].reals.push_back(factor * time);
        }
    }
    rig.gate.push(rows, min_time);
}

template <class... States>
Snapshots after_thirty_seconds(std::string& rows) {
    Seen seen;
    const Compiled compiled = with_probes<States...>(seen);
    Transcript transcript(*compiled.plan);
    Rig rig(compiled, transcript, transcript);
    feed_seconds(rig, compiled, 0, 30);
    rows = transcript.rows;
    return rig.snapshot();
}

template <class... States>
Seen finish_from(const Snapshots& snapshots, std::string& rows) {
    Seen seen;
    const Compiled compiled = with_probes<States...>(seen);
    Transcript transcript(*compiled.plan);
    Rig rig(compiled, transcript, transcript, snapshots);
    feed_seconds(rig, compiled, snapshots.gate.empty() ? 0 : 30, 50);
    rig.gate.flush();
    rows += transcript.rows;
    return seen;
}

TEST_CASE("fields and operators come and go, and the rest of the state is intact", "[evolution]") {
    std::string rows;
    const Snapshots older = after_thirty_seconds<Retired, OldTotals>(rows);
    // 0 + 1 + ... + 49 is 1225, and 30 + ... + 49 is 790. What is new has seen only the seconds from 30 on.
    CHECK(finish_from<NewTotals, Newcomer>(older, rows) == Seen{{"totals a", "1225 50 30"},
                                                                {"totals b", "2450 50 60"},
                                                                {"newcomer a", "790 20 30"},
                                                                {"newcomer b", "1580 20 60"}});
    std::string unbroken;
    finish_from<>({}, unbroken);
    CHECK(std::ranges::count(unbroken, '\n') == 6);
    CHECK(rows == unbroken);
}

TEST_CASE("an operator is told the version of its state, and a later one is refused", "[evolution]") {
    std::string rows;
    CHECK(finish_from<Tenths>(after_thirty_seconds<OldTotals>(rows), rows).at("totals a") == "1225 50 30");
    const Snapshots later = after_thirty_seconds<Tenths>(rows);
    CHECK(finish_from<Tenths>(later, rows).at("totals a") == "1225 50 0");
    CHECK_THROWS_WITH(finish_from<NewTotals>(later, rows),
                      "totals has version 2, and this Decant reads up to version 1");
}

TEST_CASE("the wording of a plan has no bearing on its state", "[evolution]") {
    std::string rows;
    const Snapshots older = after_thirty_seconds<>(rows);
    Seen seen;
    Compiled compiled = with_probes<>(seen);
    const auto reworded = std::make_shared<Plan>(*compiled.plan);
    for (Stage& stage : reworded->stages) stage.name = stage.text = stage.quality_rule = "other words";
    compiled.plan = reworded;
    Transcript transcript(*reworded);
    CHECK(Rig(compiled, transcript, transcript, older).snapshot().pipeline == older.pipeline);
}

template <class T>
struct Holder {
    T value;
    void persist(Archive& archive) { archive(1, value); }
};

template <class Read, class Written>
bool reads_as(Written value) {
    Holder<Written> written{std::move(value)};
    Holder<Read> read{};
    return static_cast<bool>(restore_from(snapshot_of({"test"}, written), {"test"}, read));
}

TEST_CASE("a field whose type has changed is refused, and never misread", "[evolution]") {
    CHECK(reads_as<uint8_t>(int64_t{255}));
    CHECK_FALSE(reads_as<uint8_t>(int64_t{256}));
    CHECK_FALSE(reads_as<uint32_t>(int64_t{-1}));
    CHECK_FALSE(reads_as<double>(int64_t{1}));
    CHECK_FALSE(reads_as<int64_t>(1.0));
    CHECK_FALSE(reads_as<std::string>(1.0));
    CHECK_FALSE(reads_as<std::vector<double>>(1.0));
    CHECK_FALSE(reads_as<double>(std::vector{1.0}));
    CHECK_FALSE(reads_as<std::array<double, 3>>(std::array{1.0, 2.0}));
}

TEST_CASE("a snapshot has the bytes that the manual gives", "[evolution]") {
    Holder<std::vector<int64_t>> list{{5, 4, 300}};
    const std::string snapshot = snapshot_of({"test", 3, 7}, list);
    // Version and fingerprint; field 1, a record; its count, 3; its items, as the steps +5, -1 and +296; two ends.
    const std::vector<uint8_t> body{3, 7, 1, 0, 1, 1, 1, 6, 2, 1, 4, 10, 1, 0xD0, 0x04, 0, 0};
    CHECK(snapshot.substr(0, 8) == std::string("DCNT\2\0\0\0", 8));
    CHECK(std::vector<uint8_t>(snapshot.begin() + 16, snapshot.end()) == body);
}

}  // namespace
}  // namespace decant::testing
