// The time of the row that each topic has retained, so that an older row does not take its place.
#pragma once

#include <map>
#include <mutex>
#include <string_view>

#include "engine/data/time.h"
#include "engine/state/archive.h"

namespace decant {

// Any thread may use it.
class RetainedTimes {
public:
    // Is a row of this time to be retained? If so, it is noted as the topic's newest.
    bool admit(std::string_view topic, Time time);
    void persist(Archive& archive);

private:
    void forget_older_half();

    std::mutex mutex_;
    std::map<uint64_t, Time> newest_;  // By the hash of the topic. At most `limits::sensors`.
    Time forgotten_ = min_time;        // No topic that has been forgotten had a newer row.
};

}  // namespace decant
