// The memory that all connections together may take for input that is not yet whole.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <list>
#include <string>
#include <utility>

#include "engine/base/limits.h"

namespace decant {

class InputBudget {
public:
    // One connection's part. The budget must outlive it.
    class Share {
    public:
        // `shed` is to free what the connection holds.
        Share(InputBudget& budget, std::function<void()> shed)
            : budget_(budget), shed_(std::move(shed)), place_(budget.shares_.insert(budget.shares_.end(), this)) {}
        Share(const Share&) = delete;
        Share& operator=(const Share&) = delete;
        ~Share() {
            set(0);
            budget_.shares_.erase(place_);
        }

        void set(size_t bytes) {
            if (bytes_ < large_bytes && bytes >= large_bytes)
                budget_.shares_.splice(budget_.shares_.end(), budget_.shares_, place_);
            budget_.total_ = budget_.total_ - std::exchange(bytes_, bytes) + bytes;
        }

    private:
        friend InputBudget;

        InputBudget& budget_;
        std::function<void()> shed_;
        std::list<Share*>::iterator place_;
        size_t bytes_ = 0;
    };

    // It has room for the longest line or statement, in a buffer that has just doubled.
    static size_t limit() {
        return std::max({limits::unfinished_bytes, 8 * limits::line_bytes, 8 * limits::statement_bytes});
    }

    // Sheds the largest shares, until the rest fit.
    void enforce() {
        const auto rank = [](const Share* share) { return std::min(share->bytes_, large_bytes); };
        while (total_ > limit()) {
            Share& largest = **std::ranges::max_element(shares_, {}, rank);
            largest.shed_();
            largest.set(0);
        }
    }

private:
    // Of shares this large the oldest goes first, so that those which never finish do not keep out a big batch.
    static constexpr size_t large_bytes = 524'288;

    std::list<Share*> shares_;  // The large ones are in the order in which they became so.
    size_t total_ = 0;
};

}  // namespace decant
