#include "tests/accuracy/calibration/trials.h"

#include <array>
#include <fmt/format.h>
#include <numbers>
#include <random>
#include <utility>

namespace decant::calibration {
namespace {

using fmt::format;

void add_aggregates(std::vector<Trial>& trials, size_t window) {
    const auto add = [&](const std::string& call, bool linear) -> Trial& {
        return trials.emplace_back(
            Trial{"SMOOTH " + call, format("SMOOTH {} AS v OVER {}s", call, window), window, linear});
    };
    for (const char* call : {"avg(v)", "slope(v)", "time_avg(v)", "first(v)", "last(v)", "sum(v)"}) add(call, true);
    add("count(v)", true).on_what_came = true;
    for (const char* call : {"median(v)", "stddev(v)"}) add(call, false);
    for (const char* call : {"min(v)", "quantile(v, 0.9)"}) add(call, false).extreme = true;
    add("max(v)", false).holds_if_skewed = true;
    add("circular_avg(v)", false).full_circle = 360;
    add("increase(v)", true).counter = true;
}

void add_windowed(std::vector<Trial>& trials, size_t window) {
    const size_t hop = std::max<size_t>(1, window / 10);
    const double rate = 1 / static_cast<double>(window);
    const std::string average = format("SMOOTH avg(v) AS v OVER {}s", window);
    trials.push_back({"sliding window", format("{} EVERY {}s", average, hop), window});
    trials.push_back({.name = "window of ROWS",
                      .query = format("SMOOTH avg(v) AS v OVER {} ROWS", window),
                      .window = window,
                      .on_what_came = true});
    trials.push_back(
        {"ewma", format("SMOOTH v USING ewma(alpha => {})", 2 / (static_cast<double>(window) + 1)), window});
    trials.push_back({"lowpass", format("SMOOTH v USING lowpass(cutoff => {})", rate / 2.5), window});
    trials.push_back({"highpass", format("SMOOTH v USING highpass(cutoff => {})", rate / 2.5), window});
    trials.push_back({"SAMPLE", format("SAMPLE {}", rate), window, true, format("SAMPLE {} USING mean", rate)});
    trials.push_back({"SAMPLE USING mean", format("SAMPLE {} USING mean", rate), window});
    if (window >= 10) {
        for (const char* share : {"0.2", "0.13"}) {
            const std::string sum = format("SMOOTH sum(v) AS v OVER {}s", window);
            trials.push_back({"SAMPLE, then avg", format("SAMPLE {} {}", share, average), window, true, average});
            trials.push_back({.name = "SAMPLE, then sum",
                              .query = format("SAMPLE {} {}", share, sum),
                              .window = window,
                              .true_query = sum,
                              .composed = true});
        }
    }
    const size_t size = std::max<size_t>(window, 4);
    const std::string spectrum = format("SPECTRUM v OVER {} ROWS", size);
    trials.push_back({.name = "SPECTRUM amplitude",
                      .query = spectrum + " SELECT amplitude",
                      .window = size,
                      .linear = false,
                      .results_per_window = 10 * size});
    // With a tone, since noise alone has no phase.
    const std::string tone = "VIRTUALIZE v + 9 * sin((ts - '2023-11-15') * pi() / 2 + 1) AS v ";
    if (size % 4 == 0)
        trials.push_back({.name = "SPECTRUM phase",
                          .query = tone + spectrum + " WHERE abs(frequency - 0.25) < 1e-6 SELECT phase",
                          .window = size,
                          .linear = false,
                          .full_circle = 2 * std::numbers::pi,
                          .null_is_stated = true,
                          .results_per_window = 100});
}

void add_merges(std::vector<Trial>& trials) {
    for (const auto& [call, linear] : std::vector<std::pair<std::string, bool>>{
             {"avg(v)", true}, {"sum(v)", true}, {"median(v)", false}, {"max(v)", false}, {"stddev(v)", false}}) {
        for (const size_t window : {1U, 10U}) {
            trials.push_back({.name = "MERGE " + call,
                              .query = format("MERGE {} AS v BY room OVER {}s", call, window),
                              .window = window,
                              .linear = linear,
                              .results_per_window = sensor_count / sensors_per_room,
                              .holds_if_skewed = call == "max(v)"});
        }
    }
}

void add_row_by_row(std::vector<Trial>& trials) {
    const auto verdict = [](const std::string& condition) {
        return format("SELECT certainly({0}) AS surely, possibly({0}) AS maybe", condition);
    };
    trials.push_back({"POINT, WHERE, DEDUPLICATE", "POINT v > -1000 DEDUPLICATE WHERE room <> 'r0' SELECT v"});
    trials.push_back({"ARBITRATE", "ARBITRATE sensor FOR room BY 1"});
    trials.push_back({"linear algebra", "VIRTUALIZE 2 * v - w / 2 AS x, x + v AS y"});
    for (const char* formula : {"v * w", "100 / (v + 20)", "abs(v - 20)", "exp((v - w) / 4)"})
        trials.push_back({"other algebra", format("SELECT {} AS x", formula), 1, false});
    trials.push_back({"certainly, possibly", verdict("v > 20"), 1, false});
    trials.push_back({"vote", verdict("vote(2, v > 20, w > 20, v + w > 41)"), 1, false});
    trials.push_back({"probability", "SELECT probability(v > 21) AS x", 1, false});
    for (const char* rate : {"1.5", "4"}) trials.push_back({"SAMPLE above 1", format("SAMPLE {}", rate)});
    for (const char* every : {"250ms", "1s", "1300ms"})
        trials.push_back({"RESAMPLE", format("RESAMPLE EVERY {}", every)});
    trials.push_back({"RESAMPLE USING hold", "RESAMPLE EVERY 500ms USING hold"});
    // The truth is the other's value at this row's time.
    for (const char* seconds : {"1", "5"}) {
        const std::string other = format("(FROM s RESAMPLE EVERY {}s SELECT w AS x)", seconds);
        trials.push_back({"JOIN", format("JOIN {} USING (sensor) WITHIN 1m", other), 5, true, "SELECT w AS x"});
    }
}

// Every seventh reading is taken out, and its repair is held against the truth.
void add_repairs(std::vector<Trial>& trials) {
    const std::string is_out = "(ts - '2023-11-01') % 7 = 0";
    const auto add = [&](const std::string& stage, const std::string& which) {
        trials.push_back({.name = stage,
                          .query = format("POINT NOT ({}) OR v > 1e9 ELSE NULL {} WHERE v_repaired AND {} SELECT v",
                                          which, stage, which),
                          .window = 7,
                          .linear = false,
                          .true_query = format("WHERE {} SELECT v", which)});
    };
    for (const char* method : {"auto", "hampel", "kalman", "trend", "speed(max => 6)"})
        add(format("SMOOTH v USING {}", method), is_out);
    for (const char* method : {"auto", "buddy"})
        add(format("MERGE v BY room USING {}", method),
            is_out + " AND sensor IN ('s00', 's05', 's10', 's15', 's16', 's21', 's26', 's31', 's32', 's37')");
    trials.push_back({.name = "REJECT OUTLIERS",
                      .query = "MERGE avg(v) AS v BY room REJECT OUTLIERS",
                      .linear = false,
                      .true_query = "MERGE avg(v) AS v BY room",
                      .results_per_window = sensor_count / sensors_per_room});
}

class Composer {
public:
    Composer(bool lossy, uint64_t seed) : lossy_(lossy), random_(seed) {}

    Trial compose(size_t depth, bool linear) {
        const size_t curve = linear ? depth : pick(depth);
        for (size_t stage = 0; stage < depth; ++stage) {
            if (stage == curve)
                add_curve();
            else if (stage + 1 < depth && stage + 1 != curve && pick(8) == 0 && add_sampled_average())
                ++stage;
            else
                while (!add_line()) continue;
        }
        trial_.name = format("{} stages, {}", depth, linear ? "all linear" : "one not linear");
        trial_.linear = linear;
        trial_.composed = true;
        trial_.window = static_cast<size_t>(span_ms_ / 1000);
        trial_.query += " SELECT v";
        trial_.true_query += " SELECT v";
        return trial_;
    }

private:
    static constexpr size_t longest_span_ms = 100'000;

    size_t pick(size_t bound) { return random_() % bound; }

    // So many rows, if the pipeline can bear a window of them.
    size_t rows() {
        constexpr std::array<size_t, 5> sizes{2, 3, 5, 10, 20};
        const size_t size = sizes.at(pick(sizes.size()));
        return span_ms_ + (size * period_ms_) <= longest_span_ms ? size : 2;
    }

    bool add(const std::string& stage) {
        trial_.query += " " + stage;
        trial_.true_query += " " + stage;
        return true;
    }

    bool add_window(const std::string& call, bool sliding) {
        const size_t length = rows() * period_ms_;
        span_ms_ += length - period_ms_;
        add(format("SMOOTH {} AS v OVER {}ms EVERY {}ms", call, length, sliding ? period_ms_ : length));
        if (!sliding) period_ms_ = length;
        return true;
    }

    bool add_filter(const std::string& method, const std::string& argument) {
        const size_t size = rows();
        span_ms_ += size * period_ms_;
        return add(format("SMOOTH v USING {}({} => {}ms)", method, argument,
                          (method == "ewma" ? 1 : 8) * size * period_ms_ / 3));
    }

    bool add_sampled_average() {
        if (span_ms_ + (20 * period_ms_) > longest_span_ms) return false;
        trial_.query += " SAMPLE 0.25";
        span_ms_ += 19 * period_ms_;
        period_ms_ *= 20;
        return add(format("SMOOTH avg(v) AS v OVER {}ms", period_ms_));
    }

    bool add_line() {
        switch (pick(14)) {
            case 0: return add_window("avg(v)", false);
            case 1: return add_window("avg(v)", true);
            case 2: return add_window("slope(v)", pick(2) == 0);
            case 3: return add_window("time_avg(v)", false);
            case 4: return add_window("last(v)", false);
            case 5: return !lossy_ && add_window("sum(v)", pick(2) == 0);
            case 6: return add_filter("ewma", "halflife");
            case 7: return add_filter("lowpass", "period");
            case 8: return add_filter("highpass", "period");
            case 9: return add("VIRTUALIZE 1.8 * v + 32 AS v");
            case 10: return period_ms_ % 1000 == 0 && add("SAMPLE 2") && (period_ms_ /= 2) > 0;
            case 11: return period_ms_ % 1000 == 0 && add(format("RESAMPLE EVERY {}ms", period_ms_ /= 2));
            case 12: return add_join();
            default: return add_merge();
        }
    }

    bool add_join() {
        if (std::exchange(joined_, true)) return false;
        return add(
            format("JOIN (FROM s SMOOTH avg(w) AS x OVER {}ms MERGE avg(x) AS x BY room) USING (room) WITHIN 1h "
                   "VIRTUALIZE v - x / 4 AS v SELECT v",
                   std::max<size_t>(period_ms_, 1000)));
    }

    bool add_merge() {
        if (trial_.results_per_window < sensor_count) return false;
        trial_.results_per_window = sensor_count / sensors_per_room;
        return add(format("MERGE avg(v) AS v BY room OVER {}ms", period_ms_));
    }

    void add_curve() {
        const size_t kind = pick(4);
        trial_.extreme = kind == 0;
        if (kind == 3)
            add("VIRTUALIZE sqrt(1 + (v - 20) * (v - 20)) AS v");
        else
            add_window(std::array{"max(v)", "median(v)", "stddev(v)"}.at(kind), false);
    }

    bool lossy_;
    std::mt19937_64 random_;
    Trial trial_;
    size_t period_ms_ = 1000;
    size_t span_ms_ = 1000;
    bool joined_ = false;
};

}  // namespace

std::vector<Trial> single_stages(const std::vector<size_t>& windows) {
    std::vector<Trial> trials;
    for (const size_t window : windows) {
        add_aggregates(trials, window);
        add_windowed(trials, window);
    }
    add_merges(trials);
    add_row_by_row(trials);
    add_repairs(trials);
    return trials;
}

Trial random_pipeline(size_t depth, bool linear, bool lossy, uint64_t seed) {
    return Composer(lossy, seed).compose(depth, linear);
}

}  // namespace decant::calibration
