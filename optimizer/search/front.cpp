#include "optimizer/search/front.h"

#include <cmath>

namespace decant {
namespace {

struct Point {
    size_t number;
    std::vector<double> losses;
    double crowding_distance = 0;  // The gap between its neighbours on its front.
};

std::vector<Point> points_of(const std::vector<const Trial*>& trials, const Scorer& scorer) {
    std::vector<Point> points;
    for (size_t number = 0; number < trials.size(); ++number)
        if (trials[number]->score.meets) points.push_back({number, scorer.losses(trials[number]->figures)});
    std::ranges::stable_sort(points, {}, &Point::losses);
    return points;
}

// `points` are sorted, so only an earlier one can beat a later. Of equal ones, the first is taken.
std::vector<Point> take_front(std::vector<Point>& points) {
    std::vector<Point> front;
    for (Point& point : std::exchange(points, {})) {
        const auto beats_it = [&](const Point& other) {
            return std::ranges::equal(other.losses, point.losses, std::less_equal());
        };
        (std::ranges::any_of(front, beats_it) ? points : front).push_back(std::move(point));
    }
    return front;
}

// Losses can span decades, so gaps are measured in ratios.
void sort_by_crowding(std::vector<Point>& front) {
    for (Point& point : front) point.crowding_distance = 0;
    for (size_t i = 0; !front.empty() && i < front.front().losses.size(); ++i) {
        std::ranges::stable_sort(front, {}, [&](const Point& point) { return point.losses[i]; });
        const double floor = 1e-6 * front.back().losses[i];
        const auto place = [&](size_t at) { return std::log(front[at].losses[i] + floor); };
        const double range = place(front.size() - 1) - place(0);
        for (size_t at = 1; at + 1 < front.size() && range > 0; ++at)
            front[at].crowding_distance += (place(at + 1) - place(at - 1)) / range;
        front.front().crowding_distance = front.back().crowding_distance = unknown;
    }
    std::ranges::stable_sort(front, std::greater(), &Point::crowding_distance);
}

}  // namespace

std::vector<size_t> pareto_order(const std::vector<const Trial*>& trials, const Scorer& scorer) {
    std::vector<size_t> order;
    for (std::vector<Point> rest = points_of(trials, scorer); !rest.empty();) {
        std::vector<Point> front = take_front(rest);
        sort_by_crowding(front);
        for (const Point& point : front) order.push_back(point.number);
    }
    const auto feasible = static_cast<ptrdiff_t>(order.size());
    for (size_t number = 0; number < trials.size(); ++number)
        if (!trials[number]->score.meets) order.push_back(number);
    std::ranges::stable_sort(order.begin() + feasible, order.end(), {},
                             [&](size_t number) { return trials[number]->score.total; });
    return order;
}

std::vector<Trial> front_of(const std::vector<const Trial*>& trials, const Scorer& scorer) {
    std::vector<Point> rest = points_of(trials, scorer);
    std::vector<Point> front = take_front(rest);
    while (front.size() > limits::front_points) {
        sort_by_crowding(front);
        front.resize(std::max(limits::front_points, front.size() - 1 - (front.size() / 16)));
    }
    std::ranges::sort(front, {}, &Point::losses);
    return collect(front, [&](const Point& point) { return *trials[point.number]; });
}

std::vector<ParameterValues> values_of(const std::vector<Trial>& front) {
    return collect(front, [](const Trial& point) { return point.setting.values; });
}

}  // namespace decant
