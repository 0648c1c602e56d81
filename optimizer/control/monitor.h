// How the last rows of a running query have kept its limits: all together, and each sensor's.
#pragma once

#include <bitset>
#include <deque>
#include <set>

#include "optimizer/replay/figures.h"

namespace decant {

struct Compliance {
    double figure = null_real;  // The quantile that the limit is held against.
    double rows = 0;
    double kept = 0;  // The rows that kept the limit.
};

// A sensor whose own rows break a limit more often than chance explains.
struct Offender {
    std::string key;
    double figure;  // What its rows lately have when they break it.
};

class Monitor final : public Receiver {
public:
    // It watches the pipeline's output. That and the graph must outlive it. `now` is as for `Batch::timeliness_s`.
    Monitor(const Graph& graph, Pipeline& live, std::function<Time()> now);
    Monitor(const Monitor&) = delete;
    Monitor& operator=(const Monitor&) = delete;
    ~Monitor() override { live_.unwatch(live_.gauges().size() - 1, *this); }

    // Sets the limits to watch. The rows of terms that stay are kept.
    void follow(const Goal& goal);
    // Earlier rows than this owe something to an earlier setting, and count no more: of all sensors, or of one.
    void restart(Time since);
    void restart(std::string_view key, Time since);

    void push(const Batch& batch) override;
    void advance(const Progress& progress) override { clock_ = progress.stream_watermark; }

    // These are for a limit on rows, by its place in the goal.
    [[nodiscard]] Compliance standing(size_t limit) const;
    // The worst first. A query with no keys has none.
    [[nodiscard]] std::vector<Offender> offenders(size_t limit) const;
    // The last rows were all rejected, null or absent, so those that `standing` judges are out of date.
    [[nodiscard]] bool lacks_values(size_t limit) const;

    // The root of the mean square of each recent error that the goal names, by field.
    [[nodiscard]] std::map<size_t, double> errors() const;
    // By sensor and limit: how many more rows have missed than may, lately. It may be below 0.
    [[nodiscard]] std::map<std::string, std::vector<double>> debts() const;
    // The sensors whose rows have broken a limit since the last call.
    std::set<std::string, std::less<>> take_missed() { return std::exchange(missed_, {}); }
    [[nodiscard]] bool has_missed() const { return !missed_.empty(); }
    [[nodiscard]] bool has_forgotten(std::string_view key) const { return sensors_.has_forgotten(key); }
    // The noise is still being learned.
    [[nodiscard]] bool is_early() const { return young_ && times_ < early_times; }
    // The stream's watermark.
    [[nodiscard]] Time clock() const { return clock_; }

private:
    // After so many distinct times of output, a young noise estimate no longer excuses a broken limit.
    static constexpr uint64_t early_times = 70;

    struct Row {
        SensorId sensor;
        double figure;
    };
    struct Watch {
        Term term;
        ErrorPath path{};
        std::unique_ptr<ErrorMeter> meter{};
        std::vector<size_t> limits{};
        std::deque<Row> rows{};
        double unnoted = 0;              // Readings whose errors have been passed over.
        uint64_t empty_times = 0;        // The distinct times since the last figure at which a value was lost.
        uint64_t most_empty_times = 10;  // As many periods as make a sensor silent, or more for a rare column.
        Time last_empty = min_time;
    };
    // One sensor's last rows, under one limit.
    struct Record {
        std::bitset<judged_rows> misses;
        uint32_t rows = 0;
        float debt = 0;
        double figure = null_real;
    };
    struct Sensor {
        std::vector<Record> records;  // By limit.
        uint64_t restarts = 0;        // The monitor's, when the records began.
        Time since = min_time;
        Time silent_from = max_time;
    };

    void start(Watch& watch);
    void note(Watch& watch, const Batch& batch, size_t row, Time time, double figure);
    void note_rows(Watch& watch, const Batch& batch, Time now);
    [[nodiscard]] const Watch& watch_of(size_t limit) const { return watches_.at(limits_[limit].term.text); }

    const Graph& graph_;
    Pipeline& live_;
    std::function<Time()> now_;
    std::vector<Limit> limits_;
    bool lists_missed_ = false;
    std::map<std::string, Watch> watches_;
    BySensor<Sensor> sensors_;
    std::set<std::string, std::less<>> missed_;
    uint64_t restarts_ = 0;
    Time since_ = min_time;
    Time clock_ = min_time;
    Time newest_ = min_time;
    uint64_t times_ = 0;  // The distinct times of output so far, up to `early_times`.
    bool young_ = false;
};

}  // namespace decant
