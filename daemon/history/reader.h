// Hands the kept rows of a stream or a query to a subscriber, a step at a time.
#pragma once

#include <chrono>

#include "daemon/history/shelf.h"
#include "daemon/runtime/publisher.h"
#include "daemon/runtime/reject_counts.h"
#include "engine/exec/pipeline.h"

namespace decant::history {

// A stream or a query, as it is now.
struct Readable {
    Shelf* shelf;
    std::shared_ptr<const StreamSpec> stream;  // Null for a query.
    std::shared_ptr<const Plan> plan;          // Null for a stream.
};

class RowReader final : public ShelfWatcher, public std::enable_shared_from_this<RowReader> {
public:
    struct Request {
        std::string name;
        TimeRange range;
        std::map<size_t, std::string> keys;
        EncodeOptions options;
        bool is_tail;  // It also hands on the rows that are added behind it.
    };

    RowReader(Request request, const std::shared_ptr<Subscriber>& subscriber, WallClock wall,
              std::function<void(const Status&)> done);

    [[nodiscard]] const Request& request() const { return request_; }
    [[nodiscard]] bool is_over() const { return !done_ || subscriber_.expired(); }
    [[nodiscard]] bool has_room() const { return !is_over() && subscriber_.lock()->wants_more(); }
    [[nodiscard]] bool has_begun() const { return publisher_ != nullptr; }
    // Only while it has room.
    void step(const Readable& source);
    void finish(const Status& outcome);

    const std::chrono::steady_clock::time_point asked_at = std::chrono::steady_clock::now();

private:
    void on_added(const Batch& rows) override;
    void follow(const Readable& source);
    void hand_on(const Batch& rows);

    Request request_;
    std::weak_ptr<Subscriber> subscriber_;
    WallClock wall_;
    std::function<void(const Status&)> done_;
    Readable source_{};
    uint64_t shelf_id_ = 0;
    KeyFilter keys_;
    Time cursor_;
    Time next_sweep_ = min_time;
    std::unique_ptr<Publisher> publisher_;
    RejectCounts ignored_{"", "", nullptr};
    std::unique_ptr<Pipeline> measuring_;  // Gives a stream's readings their quality.
};

}  // namespace decant::history
