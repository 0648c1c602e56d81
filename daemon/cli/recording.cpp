#include "daemon/cli/recording.h"

#include <algorithm>

#include "engine/ingest/superseded.h"

namespace decant {

Recording::Recording(const Schema& schema, Destination& output, Revised revised)
    : output_(output),
      revised_(revised),
      sorted_(schema),
      reject_encoder_(Encoder::make(schema, Level(), {.quality = QualityForm::none, .omit_absent = true})),
      ahead_(schema, sorted_.keys()),
      part_(ahead_),
      unsettled_(ahead_) {}

void Recording::push(const Batch& batch) {
    eras_.add(batch.times);
    has_revisions_ = has_revisions_ || !batch.revisions.is_all(0);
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
    for (bool has_more = true; has_more && ahead_.size() - played_ < limits::batch_rows;) {
        if (played_ >= limits::batch_rows) ahead_.retain(std::exchange(played_, 0), ahead_.size());
        const size_t before = ahead_.size();
        DECANT_TRY(take_sorted());
        has_more = ahead_.size() > before;
        if (eras_.shows_unset_clock()) DECANT_TRY(reject_unset());
    }
    return Ok{};
}

// Adds no row to `ahead_` only at the end.
Status Recording::take_sorted() {
    if (!has_revisions_ || revised_ == Revised::pass_on) return sorted_.take(ahead_);
    const size_t before = ahead_.size();
    for (bool has_more = true; has_more && ahead_.size() == before;) {
        Batch rows = std::exchange(unsettled_, unsettled_.blank());
        const size_t carried = rows.size();
        DECANT_TRY(sorted_.take(rows));
        has_more = rows.size() > carried;
        size_t end = rows.size();
        while (has_more && end > 0 && rows.size() - end < limits::batch_rows &&
               rows.times[end - 1] == rows.times.back() && rows.sensors[end - 1] == rows.sensors.back())
            --end;
        unsettled_.append(rows, end, rows.size());
        rows.retain(0, end);
        drop_superseded(rows, [&](const Batch& all, size_t row, std::string_view why) {
            reject_row(all, row, Reason::repeat, std::string(why));
        });
        ahead_.append(rows, 0, rows.size());
    }
    return Ok{};
}

void Recording::reject_row(const Batch& rows, size_t row, Reason reason, std::string detail) {
    std::string raw;
    reject_encoder_->encode_row(rows, row, min_time, raw);
    output_.reject({reason, std::move(detail), false, std::string(rows.keys->key(rows.sensors[row])), rows.times[row]},
                   trim(raw), min_time);
}

// Sorting puts the readings of an unset clock first, where the stream would have nothing to judge them by.
Status Recording::reject_unset() {
    if (!is_near_1970(upcoming())) return Ok{};
    for (; is_near_1970(upcoming()); ++played_)
        reject_row(ahead_, played_, Reason::bad_time, unset_clock_detail(upcoming()));
    return output_.status();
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
