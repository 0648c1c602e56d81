#include "cleaning/aggregates/summaries.h"

#include <algorithm>
#include <array>

#include "cleaning/kernels/median.h"

namespace decant {
namespace {

// Far values are pulled in, so that a spike does not move the mean.
double mean_without_spikes(std::span<const Reading> readings, double noise) {
    constexpr double reach_in_deviations = 5;
    std::array<double, RankSummary::mean_width> room{};
    const std::span<double> values = std::span(room).first(readings.size());
    std::ranges::transform(readings, values.begin(), &Reading::value);
    const double median = median_of(values);
    const double reach = reach_in_deviations * std::sqrt(noise);
    double sum = 0;
    for (const double value : values) sum += std::clamp(value - median, -reach, reach);
    return median + (sum / static_cast<double>(values.size()));
}

void drop_first(std::vector<Reading>& readings, size_t count) {
    readings = std::vector(readings.begin() + static_cast<ptrdiff_t>(count), readings.end());
}

}  // namespace

void RankSummary::take(std::vector<Reading>& readings, size_t capacity, double noise) {
    const auto seed = static_cast<uint64_t>(readings.back().time);
    const size_t count = readings.size() - (readings.size() % mean_width);
    add(std::span(readings).first(count), noise);
    drop_first(readings, count);
    // A value takes half the memory of a reading.
    values.shrink_to(capacity, seed);
    means.shrink_to(capacity / 2, seed);
}

void RankSummary::add(std::span<const Reading> readings, double noise) {
    for (const Reading& reading : readings) {
        values.add(reading.value);
        moments.add(reading.time, reading.value);
        least = std::min(least, reading.value);
        most = std::max(most, reading.value);
    }
    for (size_t start = 0; start < readings.size(); start += mean_width) {
        const auto block = readings.subspan(start, std::min(mean_width, readings.size() - start));
        means.add(mean_without_spikes(block, noise), block.size());
    }
}

void RankSummary::merge(const RankSummary& other) {
    values.merge(other.values);
    means.merge(other.means);
    moments.merge(other.moments);
    least = std::min(least, other.least);
    most = std::max(most, other.most);
}

Stretch Stretch::of(const Reading& reading) {
    Stretch stretch{.first = reading, .last = reading, .least = reading.value, .most = reading.value};
    stretch.steps.add(reading.time, reading.value);
    return stretch;
}

void Stretch::extend(const Stretch& later) {
    const Duration gap = later.first.time - last.time;
    const double offset = later.first.value - first.value;
    area += (to_seconds(gap) * (last.value - first.value + offset) / 2) + later.area +
            (offset * to_seconds(later.last.time - later.first.time));
    steps.merge(later.steps);
    least = std::min(least, later.least);
    most = std::max(most, later.most);
    widest_gap = std::max({widest_gap, gap, later.widest_gap});
    last = later.last;
}

void PathSummary::take(std::vector<Reading>& readings, size_t capacity, double /*noise*/) {
    const size_t most = std::clamp<size_t>(capacity / 32, 2, 64);
    // The newest stay, so that a reading that is a little late still finds its place among them.
    const size_t count = readings.size() - std::min(readings.size() / 2, capacity / 8);
    std::vector<Duration> gaps(most, 0);
    for (size_t i = 1; i < count; ++i) gaps.push_back(readings[i].time - readings[i - 1].time);
    const auto widest_joined = gaps.begin() + static_cast<ptrdiff_t>(most - 1);
    std::ranges::nth_element(gaps, widest_joined, std::greater());
    add_joined(std::span(readings).first(count), *widest_joined);
    drop_first(readings, count);
    shrink_to(most);
}

void PathSummary::add(std::span<const Reading> readings, double /*noise*/) {
    add_joined(readings, -1);
}

void PathSummary::add_joined(std::span<const Reading> readings, Duration widest_joined) {
    std::vector<Stretch> all;
    auto next = stretches.begin();
    for (const Reading& reading : readings) {
        moments.add(reading.time, reading.value);
        while (next != stretches.end() && next->first.time <= reading.time) all.push_back(*next++);
        if (!all.empty() && reading.time < all.back().last.time)
            doubt(reading, all.back());
        else if (!all.empty() && reading.time - all.back().last.time <= widest_joined)
            all.back().extend(Stretch::of(reading));
        else
            all.push_back(Stretch::of(reading));
    }
    all.insert(all.end(), next, stretches.end());
    stretches = std::move(all);
}

void PathSummary::doubt(const Reading& reading, const Stretch& around) {
    area_doubt +=
        std::max(around.most - reading.value, reading.value - around.least) * to_seconds(around.widest_gap) / 2;
}

void PathSummary::shrink_to(size_t most) {
    const auto gap_before = [&](size_t i) { return stretches[i].first.time - stretches[i - 1].last.time; };
    while (stretches.size() > most) {
        size_t nearest = 1;
        for (size_t i = 2; i < stretches.size(); ++i)
            if (gap_before(i) < gap_before(nearest)) nearest = i;
        stretches[nearest - 1].extend(stretches[nearest]);
        stretches.erase(stretches.begin() + static_cast<ptrdiff_t>(nearest));
    }
    stretches.shrink_to_fit();
}

void PathSummary::merge(const PathSummary& later) {
    stretches.insert(stretches.end(), later.stretches.begin(), later.stretches.end());
    moments.merge(later.moments);
    area_doubt += later.area_doubt;
}

}  // namespace decant
