// Rows that wait, earliest first. Most come in order, and only the others pay for a heap.
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "engine/data/time.h"
#include "engine/state/archive.h"

namespace decant {

class TimeQueue {
public:
    struct Entry {
        Time time;
        uint64_t row;  // Rises in the order of arrival.

        auto operator<=>(const Entry&) const = default;

        void persist(Archive& archive) { archive(1, time, 2, row); }
    };

    void push(Entry entry) {
        if (next_ == in_order_.size() || in_order_.back().time <= entry.time) return in_order_.push_back(entry);
        stragglers_.push_back(entry);
        std::ranges::push_heap(stragglers_, std::greater{});
    }

    // Moves the rows of those before `time` to `rows`.
    void pop_before(Time time, std::vector<uint32_t>& rows) {
        while (true) {
            const bool has_next = next_ < in_order_.size() && in_order_[next_].time < time;
            const bool has_straggler = !stragglers_.empty() && stragglers_.front().time < time;
            if (has_straggler && (!has_next || stragglers_.front() < in_order_[next_])) {
                rows.push_back(static_cast<uint32_t>(stragglers_.front().row));
                std::ranges::pop_heap(stragglers_, std::greater{});
                stragglers_.pop_back();
            } else if (has_next) {
                rows.push_back(static_cast<uint32_t>(in_order_[next_++].row));
            } else {
                break;
            }
        }
        if (2 * next_ > in_order_.size())
            in_order_.erase(in_order_.begin(), in_order_.begin() + static_cast<ptrdiff_t>(std::exchange(next_, 0)));
    }

    // `action` may renumber the rows, if it keeps their order.
    void for_each(const auto& action) {
        std::ranges::for_each(std::span(in_order_).subspan(next_), action);
        std::ranges::for_each(stragglers_, action);
    }

    void persist(Archive& archive) { archive(1, in_order_, 2, next_, 3, stragglers_); }

private:
    std::vector<Entry> in_order_;
    uint64_t next_ = 0;
    std::vector<Entry> stragglers_;
};

}  // namespace decant
