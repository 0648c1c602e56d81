// speed(max => 0.05, window => 10): the signal changes by at most so much a second.
//
// As in MTCSC, the longest chain of readings that keeps the limit is good. A reading that only just breaks the limit is
// moved no further than it must be, as in SCREEN.
#include "cleaning/repair/method.h"

namespace decant {
namespace {

class Speed final : public RepairMethod {
public:
    Speed(Horizon window, double most) : RepairMethod({0}, window, cautious_sigmas), most_(most) {}

    [[nodiscard]] bool is_plainly_good(const SignalHistory& history, Reading reading) const override {
        // An outlier that is just within the limit could put the good ones after it beyond it.
        return history.tracker.is_fresh_at(reading.time) && keeps_limit(history.tracker.last(), reading) &&
               history.tracker.expect(reading.time).sigmas_to(reading.value) <= plain_sigmas;
    }

    [[nodiscard]] size_t first_good(const SignalHistory& history, std::span<const Reading> readings) const override {
        // The length of the best chain that starts at each reading.
        std::vector<double> chains(readings.size(), 1);
        for (size_t from = readings.size(); from-- > 0;)
            for (size_t to = from + 1; to < readings.size(); ++to)
                chains[from] =
                    std::max(chains[from], 1 + chains[to] - cost(readings[from], readings[to], readings.size()));
        size_t first = readings.size();
        double longest = 0;
        for (size_t start = 0; start < readings.size(); ++start) {
            const double length =
                chains[start] -
                (history.tracker.readings() > 0 ? cost(history.tracker.last(), readings[start], readings.size()) : 0);
            if (length > longest) std::tie(first, longest) = std::pair(start, length);
        }
        return first;
    }

    [[nodiscard]] double replacement(const SignalHistory& history, Reading bad, std::optional<Reading> next,
                                     double guess) const override {
        if (history.tracker.readings() == 0) return guess;
        const Reading last = history.tracker.last();
        double lowest = last.value - reach(last, bad);
        double highest = last.value + reach(last, bad);
        if (next && keeps_limit(last, *next)) {
            lowest = std::max(lowest, next->value - reach(bad, *next));
            highest = std::min(highest, next->value + reach(bad, *next));
        }
        const bool is_near =
            std::abs(bad.value - guess) <= std::min(reach(last, bad), next ? reach(bad, *next) : unknown);
        return std::max(lowest, std::min(is_near ? bad.value : guess, highest));
    }

private:
    [[nodiscard]] double reach(Reading from, Reading to) const { return most_ * to_seconds(to.time - from.time); }

    [[nodiscard]] bool keeps_limit(Reading from, Reading to) const {
        constexpr double rounding = 1e-12;
        return std::abs(to.value - from.value) <= reach(from, to) + (rounding * std::abs(to.value));
    }

    // In readings. A step is worth it if most of the window is on its far side. Of equal chains the smoother wins.
    [[nodiscard]] double cost(Reading from, Reading to, size_t count) const {
        if (!keeps_limit(from, to)) return std::max(1.25, (static_cast<double>(count) / 2) + 0.25);
        const double change = to.value - from.value;
        return change == 0 ? 0 : 1e-3 * std::min(1.0, std::pow(change / reach(from, to), 2));
    }

    double most_;
};

}  // namespace

Status add_speed(Plan& plan, const MethodRequest& request) {
    DECANT_TRY(request.check_arguments({"max", "window"}));
    if (request.find("max") == nullptr)
        return request.lacks("the most that the value changes in a second", "max => 0.05");
    DECANT_LET(most, request.number("max", 0, 0, std::numeric_limits<float>::max()));
    DECANT_LET(window, window_of(request, 10, 1));
    return add_repair(plan, request, std::make_shared<Speed>(window, most));
}

}  // namespace decant
