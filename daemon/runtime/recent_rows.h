// The last rows of a stream or a query, for TAIL SINCE.
#pragma once

#include <deque>
#include <functional>

#include "engine/data/batch.h"

namespace decant {

class RecentRows {
public:
    void add(const Batch& batch);
    // Call before the keys of the rows' own table are swept.
    void take_own_keys();
    // Says that rows came before the first that is added, as after a restart.
    void start_late() { dropped_until_ = max_time; }

    // Gives the rows in the order in which they came.
    void replay(Time since, const std::function<void(const Batch&)>& take) const;
    [[nodiscard]] bool has_all_since(Time since) const { return dropped_until_ < since; }

private:
    struct Piece {
        Batch rows;
        size_t bytes = 0;
        bool has_own_keys = false;
    };

    void drop_oldest();

    std::deque<Piece> pieces_;
    Piece spare_;
    size_t bytes_ = 0;
    Time dropped_until_ = min_time;
};

}  // namespace decant
