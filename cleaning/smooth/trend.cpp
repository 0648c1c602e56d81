// trend(window => 30, degree => 1, sigmas => 3): Gill and Lee's regression on time. A reading far from the curve
// through the good ones before it is replaced by that curve, unless it starts a step.
#include <Eigen/Cholesky>

#include "cleaning/repair/method.h"

namespace decant {
namespace {

constexpr int highest_degree = 3;

class Curve {
public:
    // Times run from -1 to 0 over the readings.
    Curve(const SignalHistory& history, int degree)
        : tracker_(history.tracker),
          end_(history.recent.back()),
          length_ns_(std::max(1.0, static_cast<double>(end_.time - history.recent.front().time))),
          terms_(std::min(degree + 1, static_cast<int>(history.recent.size() / 3) + 1)) {
        // The ridge keeps the sums solvable when terms are unused, or all the times are the same.
        Eigen::Matrix4d sums = 1e-9 * Eigen::Matrix4d::Identity();
        Eigen::Vector4d products = Eigen::Vector4d::Zero();
        double squares = 0;
        for (const Reading& reading : history.recent) {
            const Eigen::Vector4d powers = powers_at(reading.time);
            sums += powers * powers.transpose();
            products += powers * (reading.value - end_.value);
            squares += std::pow(reading.value - end_.value, 2);
        }
        solver_.compute(sums);
        coefficients_ = solver_.solve(products);
        const double freedom = std::max(1.0, static_cast<double>(history.recent.size()) - terms_);
        // With the widening that Student's distribution has at 3 sigma.
        variance_ = std::max(0.0, squares - coefficients_.dot(products)) / freedom * (1 + (6 / freedom));
    }

    [[nodiscard]] Guess at(Time time) const {
        const Eigen::Vector4d powers = powers_at(time);
        const double variance = std::max(variance_, std::pow(tracker_.least_sigma(end_.value), 2));
        return {end_.value + coefficients_.dot(powers), variance * (1 + powers.dot(solver_.solve(powers)))};
    }

private:
    [[nodiscard]] Eigen::Vector4d powers_at(Time time) const {
        Eigen::Vector4d powers = Eigen::Vector4d::Unit(0);
        for (int term = 1; term < terms_; ++term)
            powers[term] = powers[term - 1] * static_cast<double>(time - end_.time) / length_ns_;
        return powers;
    }

    const Tracker& tracker_;
    Reading end_;
    double length_ns_;
    int terms_;
    Eigen::LLT<Eigen::Matrix4d> solver_;
    Eigen::Vector4d coefficients_;
    double variance_ = 0;
};

class Trend final : public RepairMethod {
public:
    Trend(Horizon window, int degree, double sigmas)
        : RepairMethod(window, {readings_to_confirm}, sigmas), degree_(degree) {}

    [[nodiscard]] bool is_plainly_good(const SignalHistory& history, Reading reading) const override {
        return has_curve(history, reading.time) && history.tracker.is_fresh_at(reading.time) &&
               Curve(history, degree_).at(reading.time).sigmas_to(reading.value) <= plain_sigmas;
    }

    [[nodiscard]] size_t first_good(const SignalHistory& history, std::span<const Reading> readings) const override {
        if (!has_curve(history, readings.front().time)) return first_at_start(history, readings);
        const Curve curve(history, degree_);
        return first_expected_or_step(readings, [&](Time time) { return curve.at(time); }, plain_sigmas);
    }

    // Far past the window the curve is a worse guess than the tracker's.
    [[nodiscard]] double replacement(const SignalHistory& history, Reading bad, std::optional<Reading> /*next*/,
                                     double guess) const override {
        return has_curve(history, bad.time) && history.tracker.is_fresh_at(bad.time)
                   ? Curve(history, degree_).at(bad.time).value
                   : guess;
    }

    // The window is moved along with a step, so that the curve goes on from there.
    void accept(SignalHistory& history, Reading reading) const override {
        if (!has_curve(history, reading.time)) return;
        const Guess guess = Curve(history, degree_).at(reading.time);
        if (guess.sigmas_to(reading.value) <= 2 * plain_sigmas) return;
        for (Reading& earlier : history.recent) earlier.value += reading.value - guess.value;
    }

private:
    static bool has_curve(const SignalHistory& history, Time time) {
        return history.recent.size() >= 3 && !needs_start(history, time);
    }

    int degree_;
};

}  // namespace

Status add_trend(Plan& plan, const MethodRequest& request) {
    DECANT_TRY(request.check_arguments({"window", "degree", "sigmas"}));
    DECANT_LET(window, window_of(request, 30, 3));
    const MethodArgument* given = request.find("degree");
    DECANT_LET(degree,
               given != nullptr && given->value == 0 ? Result<int>(0) : request.count("degree", 1, highest_degree));
    DECANT_LET(sigmas, sigmas_of(request, 3));
    return add_repair(plan, request, std::make_shared<Trend>(window, degree, sigmas));
}

}  // namespace decant
