#include "daemon/cli/recording.h"

#include <algorithm>

namespace decant {

Recording::Recording(const Schema& schema, Destination& output)
    : output_(output), sorted_(schema), ahead_(schema, sorted_.keys()), part_(ahead_) {}

void Recording::push(const Batch& batch) {
    if (status_) status_ = sorted_.add(batch);
}

void Recording::reject(const Problem& problem, std::string_view raw, Time after) {
    rejects_.push_back({after, problem, std::string(raw)});
    if (rejects_.size() < limits::sorted_rejects) return;
    play_rejects_through(max_time);
    rejects_.clear();
    rejects_played_ = 0;
}

Status Recording::status() {
    return status_ ? output_.status() : status_;
}

Status Recording::sort() {
    DECANT_TRY(sorted_.finish());
    std::ranges::stable_sort(rejects_, {}, &Reject::after);
    return look_ahead();
}

Status Recording::look_ahead() {
    for (size_t before = SIZE_MAX; ahead_.size() - played_ < limits::batch_rows && ahead_.size() != before;) {
        if (played_ >= limits::batch_rows) ahead_.retain(std::exchange(played_, 0), ahead_.size());
        before = ahead_.size();
        DECANT_TRY(sorted_.take(ahead_));
    }
    return Ok{};
}

Time Recording::upcoming(size_t ahead) const {
    return played_ + ahead < ahead_.size() ? ahead_.times[played_ + ahead] : max_time;
}

Status Recording::play_through(Time time) {
    while (played_ < ahead_.size() && upcoming() <= time) {
        size_t count = 1;
        while (count < limits::batch_rows && played_ + count < ahead_.size() && upcoming(count) <= time) ++count;
        part_.clear();
        part_.append(ahead_, played_, played_ + count);
        played_ += count;
        output_.push(part_);
        play_rejects_through(part_.times.back());
        DECANT_TRY(output_.status());
        DECANT_TRY(look_ahead());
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
