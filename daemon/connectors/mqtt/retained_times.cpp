#include "daemon/connectors/mqtt/retained_times.h"

#include <chrono>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "engine/base/limits.h"

namespace decant {
namespace {

// A row from a wrong clock would otherwise stay retained until that time came.
bool is_far_ahead(Time time) {
    return time > std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count() + hour;
}

}  // namespace

bool RetainedTimes::admit(std::string_view topic, Time time) {
    const std::scoped_lock lock(mutex_);
    const uint64_t hash = XXH3_64bits(topic.data(), topic.size());
    const auto known = newest_.find(hash);
    const Time newest = known != newest_.end() ? known->second : forgotten_;
    if (time < newest && !is_far_ahead(newest)) return false;
    if (known == newest_.end() && newest_.size() >= limits::sensors) forget_older_half();
    newest_[hash] = time;
    return true;
}

void RetainedTimes::forget_older_half() {
    std::vector<std::pair<Time, uint64_t>> topics;
    topics.reserve(newest_.size());
    for (const auto& [hash, time] : newest_) topics.emplace_back(time, hash);
    std::ranges::sort(topics);
    topics.resize(topics.size() / 2);
    for (const auto& [time, hash] : topics) {
        newest_.erase(hash);
        if (!is_far_ahead(time)) forgotten_ = std::max(forgotten_, time);
    }
}

void RetainedTimes::persist(Archive& archive) {
    const std::scoped_lock lock(mutex_);
    archive(1, newest_, 2, forgotten_);
}

}  // namespace decant
