// Finds the first message that has not been used, in a log that may have changed since it was last read.
//
// It looks up the landmarks, newest first. Usually the first is there, and the offset stands. If only an older one is,
// the log was cut short somewhere after that, and times tell the old messages from the new. If none is, the log is new.
#pragma once

#include <functional>
#include <optional>

#include "daemon/connectors/kafka/position.h"

namespace decant {

// The time that a message states for its first reading, or `min_time`.
using OwnTime = std::function<Time(const rd_kafka_message_t&)>;

class PlaceSearch {
public:
    // With neither, it needs to see what comes next.
    struct Step {
        std::optional<int64_t> fetch_from{};  // It may be one of librdkafka's names for the start and the end.
        bool is_found = false;                // Reading goes on with the message that was shown, or at that end.
    };

    // Both must outlive it. It changes `position` once it has found the place.
    PlaceSearch(ReadPosition& position, const OwnTime& own_time);

    Step begin();
    Step on_message(const rd_kafka_message_t& message);
    Step on_end(int64_t end);
    Step on_out_of_range();

    [[nodiscard]] bool has_log_changed() const { return has_changed_; }
    // Messages that the broker deleted before they were read.
    [[nodiscard]] uint64_t deleted() const { return deleted_; }

private:
    enum class Stage : uint8_t { checking, finding_end, passing_over };

    Step check_next();
    Step check(const rd_kafka_message_t& message);
    Step pass_over(const rd_kafka_message_t& message);
    Step with_end_at(int64_t end);
    Step found(int64_t offset);

    ReadPosition& position_;
    const OwnTime& own_time_;
    std::vector<Landmark> landmarks_;  // Those that may still be there, by offset.
    bool had_landmarks_ = false;
    Stage stage_ = Stage::checking;
    int64_t new_from_;  // No message from this offset on has been used.
    bool has_changed_ = false;
    bool has_expired_ = false;  // The broker has deleted the start of the log, through the newest landmark.
    bool is_copy_ = false;      // The old messages were sent again, so they have other Kafka timestamps.
    uint64_t deleted_ = 0;
};

}  // namespace decant
