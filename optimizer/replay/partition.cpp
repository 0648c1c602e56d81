#include "optimizer/replay/partition.h"

namespace decant {

Duration Partition::length() const {
    Duration busy = 0;
    for (const auto& slice : taps.front())
        if (slice->end > start) busy += slice->busy;
    return std::min(busy, end - start);
}

double Partition::scale() const {
    double seen = 0;
    double mirrored = 0;
    for (const auto& slice : taps.front()) {
        seen += slice->rows_seen;
        mirrored += slice->rows;
    }
    return mirrored > 0 ? seen / mirrored : 1;
}

std::vector<double> Partition::spacings_s() const {
    std::vector<double> spacings;
    for (const Slices& slices : taps) {
        double period_s = 0;
        double sensors = 1;
        double rows = 0;
        double length_s = 0;
        for (const auto& slice : slices) {
            period_s = std::max(period_s, slice->period_ns / second);
            sensors = std::max(sensors, slice->sensors);
            rows += slice->rows;
            length_s += to_seconds(slice->busy);
        }
        if (slices.empty()) length_s = seconds();
        spacings.push_back(period_s > 0 ? period_s : std::max(length_s * sensors / std::max(rows, 1.0), 1e-9));
    }
    return spacings;
}

Partition History::between(Time start, Time end) const {
    Partition partition{start, end, std::vector<Slices>(taps.size())};
    for (size_t tap = 0; tap < taps.size(); ++tap) {
        Slices& found = partition.taps[tap];
        for (const auto& slice : taps[tap]) {
            const bool has_early_rows = slice->newest >= start && slice->end >= start - lateness[tap];
            if (slice->start < end && (!found.empty() || slice->end > start || has_early_rows)) found.push_back(slice);
        }
    }
    return partition;
}

Partition History::whole() const {
    return {taps.front().front()->start, taps.front().back()->end, taps};
}

std::vector<Partition> History::partitions(Duration length, size_t count) const {
    const Slices& slices = taps.front();
    std::vector<Partition> found;
    Duration busy = 0;
    for (size_t i = slices.size(); i-- > 0 && found.size() < count;) {
        const Time end = found.empty() ? slices.back()->end : found.back().start;
        busy += slices[i]->busy;
        if (i > 0 && busy < length) continue;
        found.push_back(between(slices[i]->start, end));
        busy = 0;
    }
    return found;
}

}  // namespace decant
