// Rows that have been kept, in memory or on a disk, and how to look some up.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>

#include "engine/data/batch.h"

namespace decant {

// It includes its start, and not its end.
struct TimeRange {
    Time from = min_time;
    Time to = max_time;

    [[nodiscard]] bool contains(Time time) const { return time >= from && time < to; }
    [[nodiscard]] bool meets(Time first, Time last) const { return first < to && last >= from; }
    void persist(Archive& archive) { archive(1, from, 2, to); }
};

// Which sensors are wanted. It remembers the lists of keys that had none, so that their blocks are read only once.
struct KeyFilter {
    std::function<bool(std::string_view key)> wants{};  // Empty: all.
    boost::unordered_flat_map<uint64_t, bool> by_list{};

    [[nodiscard]] bool takes(std::string_view key) const { return !wants || wants(key); }
};

using RowVisitor = std::function<void(const Batch& rows, size_t begin, size_t end)>;

class KeptRows {
public:
    virtual ~KeptRows() = default;
    // Visits all wanted rows at these times, which are sorted, and others with them. Rows of one time and key come in
    // the order in which they were kept.
    virtual void scan_at(std::span<const Time> times, KeyFilter& keys, const RowVisitor& visit) = 0;
};

// Is any of these sorted times from `first` to `last`?
inline bool has_time_within(std::span<const Time> times, Time first, Time last) {
    const auto found = std::ranges::lower_bound(times, first);
    return found != times.end() && *found <= last;
}

}  // namespace decant
