// The readings of one stream that wait to go on in order of time, then key.
#pragma once

#include "engine/data/batch.h"

namespace decant {

// Rows of one time and key stay in the order in which they were added.
class WaitingRows {
public:
    explicit WaitingRows(const Schema& schema);

    // Gives how many rows there was room for.
    size_t add(const Batch& batch);
    [[nodiscard]] size_t size() const { return rows_.size() - taken_; }

    // Call `upcoming` and `take_through` only between `sort` and `drop_taken`.
    void sort();
    // The time of the row that is `ahead` rows after the next; `max_time` if there is none.
    [[nodiscard]] Time upcoming(size_t ahead = 0) const {
        return ahead < size() ? rows_.times[taken_ + ahead] : max_time;
    }
    // A batch of the next rows, up to and including `time`. It lasts until the next call.
    const Batch& take_through(Time time);
    void drop_taken();

    void persist(Archive& archive) { archive(1, keys_, 2, rows_); }

private:
    KeyMapper keys_;
    Batch rows_;
    Batch part_;
    size_t taken_ = 0;
};

}  // namespace decant
