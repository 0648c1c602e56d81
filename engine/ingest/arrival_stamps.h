// Times for readings that bring none. A sensor's readings that arrive together are a nanosecond apart, so that they
// keep their order and none overwrites another in a database.
#pragma once

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <string_view>

#include "engine/base/limits.h"
#include "engine/data/time.h"

namespace decant {

class ArrivalStamps {
public:
    Time next(std::string_view key, Time arrival) {
        if (arrival > newest_ || newest_ - arrival > second || last_by_key_.size() >= limits::sensors) forget();
        Time& last = last_by_key_.try_emplace(std::hash<std::string_view>()(key), arrival - 1).first->second;
        last = std::max(arrival, last + 1);
        newest_ = std::max(newest_, last);
        return last;
    }

private:
    void forget() {
        // Clearing takes time in proportion to the capacity.
        if (last_by_key_.bucket_count() > 16 * (last_by_key_.size() + 16))
            last_by_key_ = decltype(last_by_key_)();
        else
            last_by_key_.clear();
        newest_ = min_time;
    }

    boost::unordered_flat_map<size_t, Time> last_by_key_;  // By the key's hash.
    Time newest_ = min_time;
};

}  // namespace decant
