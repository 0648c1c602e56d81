#include "cleaning/repair/method.h"

#include <fmt/format.h>

#include "cleaning/kernels/median.h"

namespace decant {

size_t first_near_median(const SignalHistory& history, std::span<const Reading> readings, double sigmas) {
    std::vector<double> values;
    values.reserve(history.recent.size() + readings.size());
    for (const Reading& reading : history.recent) values.push_back(reading.value);
    for (const Reading& reading : readings) values.push_back(reading.value);
    // Two cannot outvote each other.
    if (values.size() < 3) return 0;
    const Centre centre = centre_of(values);
    const Tracker& tracker = history.tracker;
    const double usual =
        tracker.readings() >= readings_to_predict ? std::sqrt(tracker.expect(tracker.last().time + 1).variance) : 0;
    const auto is_near = [&](const Reading& reading) {
        const double least = std::min(tracker.least_sigma(centre.median),
                                      centre.median == 0 ? tracker.least_sigma(reading.value) : unknown);
        return std::abs(reading.value - centre.median) <= sigmas * std::max({centre.sigma, usual, least});
    };
    return static_cast<size_t>(std::ranges::find_if(readings, is_near) - readings.begin());
}

bool needs_start(const SignalHistory& history, Time time) {
    constexpr double longest_gap = 20;
    return history.tracker.readings() < readings_to_predict ||
           history.tracker.steps(history.tracker.last().time, time) > longest_gap;
}

size_t first_at_start(const SignalHistory& history, std::span<const Reading> readings) {
    // The spread of so few readings is itself unsure.
    constexpr double sigmas = 8;
    const size_t first = first_near_median(
        history.tracker.readings() < readings_to_predict ? history : SignalHistory{history.tracker, {}}, readings,
        sigmas);
    if (first == 0 || first == readings.size()) return first;
    // Readings that agree with each other may be the level before an early step.
    const auto agrees = [&](const Reading& other) {
        constexpr double of_step = 0.05;
        return std::abs(other.value - readings[0].value) <=
               of_step * std::abs(readings[first].value - readings[0].value);
    };
    const bool follows_on = history.tracker.readings() > 0 && agrees(history.tracker.last());
    return follows_on || (first > 2 && agrees(readings[1]) && agrees(readings[2])) ? 0 : first;
}

size_t first_expected_or_step(std::span<const Reading> readings, const std::function<Guess(Time)>& expect,
                              double sigmas) {
    for (size_t first = 0; first < readings.size(); ++first) {
        const Guess guess = expect(readings[first].time);
        if (guess.sigmas_to(readings[first].value) <= sigmas) return first;
        const double step = readings[first].value - guess.value;
        const auto rest = readings.subspan(first + 1);
        const auto follows = [&](const Reading& later) {
            const double away = later.value - expect(later.time).value;
            return std::abs(away - step) < std::abs(away);
        };
        if (rest.size() >= readings_to_confirm / 2 && std::ranges::all_of(rest, follows)) return first;
    }
    return readings.size();
}

Result<Horizon> window_of(const MethodRequest& request, int otherwise, int least) {
    const MethodArgument* given = request.find("window");
    if (given != nullptr && given->is_duration)
        return Horizon{limits::repair_rows, std::llround(given->value * second)};
    const auto rows = request.count("window", otherwise, limits::repair_rows);
    if (rows && *rows >= least) return Horizon{static_cast<size_t>(*rows)};
    return Error{"wrong_arguments",
                 fmt::format("window is a duration, or a whole number from {} to {}", least, limits::repair_rows), "",
                 given != nullptr ? given->span : request.span};
}

Result<double> sigmas_of(const MethodRequest& request, double otherwise) {
    constexpr double least = 0.5;
    constexpr double most = 1'000;
    return request.number("sigmas", otherwise, least, most);
}

}  // namespace decant
