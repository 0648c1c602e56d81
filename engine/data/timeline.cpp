#include "engine/data/timeline.h"

#include <algorithm>
#include <set>

namespace decant {

Timeline::Timeline(std::span<const Claim> claims) {
    // Each claim has two edges: at the first it comes into force, and at the second it leaves.
    std::vector<std::pair<Time, size_t>> edges;
    for (size_t i = 0; i < claims.size(); ++i)
        if (!claims[i].period.empty())
            edges.insert(edges.end(), {{claims[i].period.since, i}, {claims[i].period.until, i}});
    std::ranges::sort(edges);
    std::set<size_t> in_force;
    for (const auto& [time, claim] : edges) {
        if (!in_force.insert(claim).second) in_force.erase(claim);
        if (!stretches_.empty() && stretches_.back().start == time) stretches_.pop_back();
        if (time != max_time) stretches_.push_back({time, in_force.empty() ? no_row : claims[*in_force.rbegin()].row});
    }
}

size_t Timeline::row_at(Time time) const {
    const auto next = std::ranges::upper_bound(stretches_, time, {}, &Stretch::start);
    return next == stretches_.begin() ? no_row : std::prev(next)->row;
}

}  // namespace decant
