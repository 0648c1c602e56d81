// auto: an unexpected reading is judged by the likeliest path through it and the next few.
//
// On a path each reading follows on from the last good one, or is a step, or is an outlier; and the signal may have
// grown rougher. How far readings stray, and how often they are outliers, is learned. Costs are minus logarithms of
// probability.
#include "cleaning/repair/constants.h"
#include "cleaning/repair/method.h"

namespace decant {
namespace {

constexpr size_t delay = 10;  // Rows.

struct Path {
    double cost = unknown;
    size_t first_good = 0;
    Track track{};
};

class ViterbiSearch {
public:
    ViterbiSearch(const SignalHistory& history, std::span<const Reading> readings)
        : tracker_(history.tracker),
          readings_(readings),
          freedom_(tracker_.tail_freedom()),
          sigma_(std::sqrt(tracker_.expect(tracker_.last().time + 1).variance)),
          first_outlier_(-std::log(std::max(history.outlier_share, mending.least_outlier_share))),
          next_outlier_(-std::log(std::max(history.outlier_share, mending.outlier_after_outlier))) {
        for (size_t i = 0; i < readings.size(); ++i)
            wild_.at(i) = cost_of_wild(readings[i].value - tracker_.expect(readings[i].time).value);
        // The outliers of a burst are often alike.
        for (size_t i = 1; i < readings.size(); ++i)
            in_burst_.at(i) =
                mending.likeness_cost + (std::pow((readings[i].value - readings[i - 1].value) / sigma_, 2) / 4);
    }

    // Viterbi's algorithm, in which each survivor has a filter of its own.
    [[nodiscard]] Path best(double roughness) const {
        const size_t count = readings_.size();
        const double scale = tracker_.scale() * roughness * roughness;
        // The best path for each choice of last good reading. In the first path none of these readings is good.
        std::array<Path, delay + 2> paths{{{0, count, tracker_.track()}}};
        Path best;
        for (size_t from = 0; from <= count; ++from) {
            const Path& path = paths.at(from);
            const Time time = from == 0 ? tracker_.last().time : readings_[from - 1].time;
            double skipped = 0;
            for (size_t to = from; to < count; ++to) {
                Path next = follow(path, tracker_.steps(time, readings_[to].time), readings_[to].value, scale);
                next.cost += skipped;
                next.first_good = std::min(path.first_good, to);
                if (next.cost < paths.at(to + 1).cost) paths.at(to + 1) = next;
                const double its_cost = to > from && to - from < mending.longest_burst
                                            ? std::min(wild_.at(to), in_burst_.at(to))
                                            : wild_.at(to);
                skipped += its_cost + (to == from ? first_outlier_ : next_outlier_);
            }
            if (path.cost + skipped < best.cost) best = {path.cost + skipped, path.first_good};
        }
        return best;
    }

private:
    [[nodiscard]] double cost_of_wild(double distance) const {
        return std::log(mending.wild_breadth * std::max(std::abs(distance) / sigma_, mending.least_wild_sigmas));
    }

    [[nodiscard]] Path follow(const Path& path, double steps, double value, double scale) const {
        const Motion& motion = tracker_.motion();
        Track track = path.track.after(steps, motion);
        const double sigma = std::sqrt(scale * track.spread(motion));
        const double surprise = value - track.level;
        const double sigmas = std::abs(surprise) / sigma;
        const double usual =
            0.9 + std::log(sigma / sigma_) + ((freedom_ + 1) / 2 * std::log1p(sigmas * sigmas / (freedom_ - 1)));
        if (sigmas > Tracker::step_sigmas)
            track.jump_to(value, motion);
        else
            track.correct(value, motion);
        const double as_step = mending.step_cost + (mending.wild_readings_in_step * cost_of_wild(surprise));
        return {path.cost + std::min(usual, as_step), path.first_good, track};
    }

    const Tracker& tracker_;
    std::span<const Reading> readings_;
    double freedom_;
    double sigma_;
    double first_outlier_;
    double next_outlier_;
    std::array<double, delay + 1> wild_{};
    std::array<double, delay + 1> in_burst_{};
};

class AutoRepair final : public RepairMethod {
public:
    explicit AutoRepair(Duration longest_gap) : RepairMethod({readings_to_predict}, {delay}, cautious_sigmas) {
        finds_lasting_faults = true;
        resolution_creep = mending.resolution_creep;
        max_gap = longest_gap;
    }

    [[nodiscard]] size_t first_good(const SignalHistory& history, std::span<const Reading> readings) const override {
        if (history.tracker.readings() < readings_to_predict) return first_at_start(history, readings);
        const ViterbiSearch search(history, readings);
        Path best;
        double prior = -mending.grade_cost;
        for (int grade = 0; grade < mending.grades; ++grade) {
            const double roughness = std::pow(3, grade);
            prior += roughness > std::max(mending.calm_roughness, 2 * history.surprise) ? mending.sudden_grade_cost
                                                                                        : mending.grade_cost;
            // No reading costs less than its spread does.
            const double least = prior + (static_cast<double>(readings.size()) * std::min(std::log(roughness), 4.0));
            if (least > best.cost) break;
            Path path = search.best(roughness);
            path.cost += prior;
            if (path.cost < best.cost) best = path;
        }
        return best.first_good;
    }

    Cause judge_run(SignalHistory& history, std::span<const Reading> run, std::optional<Reading> next) const override {
        if (history.tracker.readings() < readings_to_predict) return Cause::spike;
        return history.excursions.judge(history.tracker, run, next);
    }

    [[nodiscard]] bool is_fleeting(const SignalHistory& history, std::span<const Reading> readings) const override {
        if (history.tracker.readings() < readings_to_predict) return false;
        const Guess guess = history.tracker.expect(readings.front().time);
        const double leap = readings.front().value - guess.value;
        const auto is_back = [&](const Reading& later) {
            return (later.value - guess.value) / leap < mending.back_share;
        };
        return guess.sigmas_to(readings.front().value) > mending.leap_sigmas &&
               std::ranges::any_of(readings.first(std::min(readings.size(), mending.longest_burst + 1)), is_back);
    }

    void accept(SignalHistory& history, Reading reading) const override {
        if (history.tracker.readings() < readings_to_predict) return;
        const double sigmas = history.tracker.expect(reading.time).sigmas_to(reading.value);
        history.surprise = std::max(history.surprise / 2, sigmas);
        history.excursions.pass(reading.value, sigmas);
    }
};

}  // namespace

Status add_auto(Plan& plan, const MethodRequest& request) {
    DECANT_TRY(request.check_arguments({"max_gap"}));
    DECANT_LET(max_gap_s, request.seconds("max_gap"));
    // A gap of 0 is allowed, and fills nothing.
    const Duration max_gap =
        request.find("max_gap") == nullptr ? 0 : std::max<Duration>(1, std::llround(max_gap_s * second));
    return add_repair(plan, request, std::make_shared<AutoRepair>(max_gap));
}

}  // namespace decant
