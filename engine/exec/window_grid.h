// Where time windows lie, and which of them have closed.
#pragma once

#include <vector>

#include "engine/exec/flow.h"
#include "engine/plan/window_spec.h"

namespace decant {

// Half-open.
struct Window {
    Time start = min_time;
    Time end = min_time;

    [[nodiscard]] bool contains(Time time) const { return time >= start && time < end; }
    void persist(Archive& archive) { archive(1, start, 2, end); }
};

class WindowGrid {
public:
    WindowGrid(WindowSpec spec, const Parameters& parameters);

    // The piece around `time` that no window's edge cuts. Sliding windows are put together from these.
    [[nodiscard]] Window pane_at(Time time) const;
    // The first window that ends after `time`. Among tumbling windows that is the one that holds it.
    [[nodiscard]] Window first_ending_after(Time time) const;
    // Where the first window starts that is open, if those that end by `closed_end` are closed.
    [[nodiscard]] Time open_from(Time closed_end) const {
        return closed_end == min_time ? min_time : first_ending_after(closed_end).start;
    }
    // Windows that end by the result are closed after `progress`.
    [[nodiscard]] Time closed_end_after(const Progress& progress, Time closed_end_before) const;

    // Takes a new size for the windows that start after the pane that holds `in_use`. A tumbling one begins with one
    // short window, up to its own grid.
    void resize(const std::vector<double>& parameters, Time in_use);

    void persist(Archive& archive) {
        archive(1, sizes_);
        last_found_ = {};
    }

private:
    struct Size {
        Time from;
        int64_t length;

        void persist(Archive& archive) { archive(1, from, 2, length); }
    };

    [[nodiscard]] Time last_sliding_end(Time started_by) const;
    [[nodiscard]] Window tumbling_at(Time time) const {
        return last_found_.contains(time) ? last_found_ : last_found_ = find_tumbling(time);
    }
    [[nodiscard]] Window find_tumbling(Time time) const;
    [[nodiscard]] Window calendar_at(Time time) const;
    // The edge on the wall clock at or before `local`, and the one after it.
    [[nodiscard]] Window local_edges(Time local) const;

    WindowSpec spec_;
    std::vector<Size> sizes_;
    mutable Window last_found_;  // Every sensor asks for the same few.
};

}  // namespace decant
