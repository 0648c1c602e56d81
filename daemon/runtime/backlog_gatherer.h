// A sender's buffer comes in pieces, and can be dated only as a whole. So the readings that may be of one wait here
// until no more follow.
#pragma once

#include <chrono>

#include "daemon/runtime/backlogs.h"

namespace decant {

// Rows of one stream, from batches that need not share a table of keys.
struct GatheredRows {
    explicit GatheredRows(StreamRef its_stream)
        : stream(std::move(its_stream)), rows(stream->schema, std::make_shared<KeyTable>(SIZE_MAX)) {}

    void add(const Batch& from, size_t begin, size_t end) {
        const size_t first = rows.size();
        rows.append(from, begin, end);
        for (SensorId& sensor : std::span(rows.sensors).subspan(first))
            sensor = rows.keys->intern(from.keys->key(sensor));
    }

    StreamRef stream;
    Batch rows;
};

class BacklogGatherer {
public:
    // Only tells one connection from another.
    using Sender = const void*;

    explicit BacklogGatherer(Backlogs& backlogs) : backlogs_(backlogs) {}

    // All other rows go on at once.
    void take(const StreamRef& stream, const Batch& rows, Sender sender = nullptr);
    [[nodiscard]] bool empty() const { return held_.empty(); }
    // While input is waiting to be read, no sender counts as quiet.
    void release_due(bool input_waiting);
    void release(Sender sender);
    void release_all();

private:
    using Clock = std::chrono::steady_clock;

    struct Held {
        std::vector<GatheredRows> streams;
        Clock::time_point first_at = Clock::now();
        Clock::time_point last_at;
    };

    Backlogs& backlogs_;
    std::map<Sender, Held> held_;
    size_t rows_ = 0;
};

}  // namespace decant
