#include "optimizer/replay/replay/partition.h"

namespace decant {

Duration Partition::length() const {
    Duration busy = 0;
    for (const auto& piece : taps.front())
        if (piece->end > start) busy += piece->busy;
    return std::min(busy, end - start);
}

double Partition::scale() const {
    double seen = 0;
    double mirrored = 0;
    for (const auto& piece : taps.front()) {
        seen += piece->rows_seen;
        mirrored += piece->rows;
    }
    return mirrored > 0 ? seen / mirrored : 1;
}

std::vector<double> Partition::spacings_s() const {
    std::vector<double> spacings;
    for (const Pieces& pieces : taps) {
        double period_s = 0;
        double sensors = 1;
        double rows = 0;
        double length_s = 0;
        for (const auto& piece : pieces) {
            period_s = std::max(period_s, piece->period_ns / second);
            sensors = std::max(sensors, piece->sensors);
            rows += piece->rows;
            length_s += to_seconds(piece->busy);
        }
        if (pieces.empty()) length_s = seconds();
        spacings.push_back(period_s > 0 ? period_s : std::max(length_s * sensors / std::max(rows, 1.0), 1e-9));
    }
    return spacings;
}

Partition History::between(Time start, Time end) const {
    Partition partition{start, end, std::vector<Pieces>(taps.size())};
    for (size_t tap = 0; tap < taps.size(); ++tap) {
        Pieces& found = partition.taps[tap];
        for (const auto& piece : taps[tap]) {
            const bool has_early_rows = piece->newest >= start && piece->end >= start - lateness[tap];
            if (piece->start < end && (!found.empty() || piece->end > start || has_early_rows)) found.push_back(piece);
        }
    }
    return partition;
}

Partition History::whole() const {
    return {taps.front().front()->start, taps.front().back()->end, taps};
}

std::vector<Partition> History::partitions(Duration length, size_t count) const {
    const Pieces& pieces = taps.front();
    std::vector<Partition> found;
    Duration busy = 0;
    for (size_t i = pieces.size(); i-- > 0 && found.size() < count;) {
        const Time end = found.empty() ? pieces.back()->end : found.back().start;
        busy += pieces[i]->busy;
        if (i > 0 && busy < length) continue;
        found.push_back(between(pieces[i]->start, end));
        busy = 0;
    }
    return found;
}

}  // namespace decant
