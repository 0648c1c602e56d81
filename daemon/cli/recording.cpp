#include "daemon/cli/recording.h"

#include <fmt/format.h>
#include <numeric>

#include "engine/base/limits.h"

namespace decant {

Recording::Recording(const Schema& schema, Destination& output)
    : output_(output), keys_(limits::sorted_readings), rows_(schema, keys_.table()), part_(schema, keys_.table()) {}

void Recording::push(const Batch& batch) {
    full_ = full_ || rows_.size() + batch.size() > limits::sorted_readings;
    if (full_) return;
    const size_t first = rows_.size();
    rows_.append(batch, 0, batch.size());
    keys_.follow(batch.keys);
    for (SensorId& sensor : std::span(rows_.sensors).subspan(first)) sensor = keys_.map(sensor);
}

void Recording::reject(const Problem& problem, std::string_view raw, Time after) {
    rejects_.push_back({after, problem, std::string(raw)});
    if (rejects_.size() < limits::sorted_rejects) return;
    play_rejects_through(doomsday);
    rejects_.clear();
    rejects_played_ = 0;
}

Status Recording::status() {
    if (!full_) return output_.status();
    return Error{"limit", fmt::format("more than {} readings cannot be put in order", limits::sorted_readings),
                 "split the input, or use decant run --as-arrived"};
}

void Recording::sort() {
    std::vector<SensorId> by_key(keys_.table()->id_bound());
    std::iota(by_key.begin(), by_key.end(), 0);
    keys_.table()->sort(by_key);
    std::vector<uint32_t> rank(by_key.size());
    for (uint32_t i = 0; i < by_key.size(); ++i) rank[by_key[i]] = i;

    order_.resize(rows_.size());
    std::iota(order_.begin(), order_.end(), 0);
    const auto place = [&](uint32_t row) { return std::pair(rows_.times[row], rank[rows_.sensors[row]]); };
    if (!std::ranges::is_sorted(order_, {}, place)) std::ranges::stable_sort(order_, {}, place);
    std::ranges::stable_sort(rejects_, {}, &Reject::after);
}

Time Recording::upcoming(size_t ahead) const {
    return played_ + ahead < order_.size() ? rows_.times[order_[played_ + ahead]] : doomsday;
}

Status Recording::play_through(Time time) {
    while (played_ < order_.size() && upcoming() <= time) {
        size_t count = 1;
        while (count < limits::batch_rows && played_ + count < order_.size() && upcoming(count) <= time) ++count;
        part_.clear();
        part_.append(rows_, std::span(order_).subspan(played_, count));
        played_ += count;
        output_.push(part_);
        play_rejects_through(part_.times.back());
        DECANT_TRY(output_.status());
    }
    play_rejects_through(time);
    return output_.status();
}

void Recording::play_rejects_through(Time time) {
    for (; rejects_played_ < rejects_.size() && rejects_[rejects_played_].after <= time; ++rejects_played_) {
        const Reject& reject = rejects_[rejects_played_];
        output_.reject(reject.problem, reject.raw, reject.after);
    }
}

}  // namespace decant
