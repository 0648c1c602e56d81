// How far a partition has been read. An offset alone cannot tell that: a log may be cut short, or made anew, and then
// gives the same offsets to other messages. So a few of the messages that were used are remembered with it.
#pragma once

#include <bit>
#include <librdkafka/rdkafka.h>
#include <string_view>
#include <vector>

#include "engine/data/time.h"
#include "engine/state/archive.h"

namespace decant {

inline std::string_view key_of(const rd_kafka_message_t& message) {
    return {static_cast<const char*>(message.key), message.key_len};
}

inline std::string_view payload_of(const rd_kafka_message_t& message) {
    return {static_cast<const char*>(message.payload), message.len};
}

struct Landmark {
    int64_t offset = -1;  // Negative in an empty slot.
    int64_t sent_ms = 0;
    uint32_t crc = 0;

    static Landmark of(const rd_kafka_message_t& message) {
        return {message.offset, rd_kafka_message_timestamp(&message, nullptr), crc_of(payload_of(message))};
    }
    void persist(Archive& archive) { archive(1, offset, 2, sent_ms, 3, crc); }
};

struct Trail {
    // The first message, and then for each N the last whose count ended in N zero bits. So they thin out with age.
    std::vector<Landmark> landmarks;
    uint64_t used = 0;
    int64_t newest_sent_ms = 0;
    Time last_reading = min_time;  // The time in the last message, if it has one of its own.
    int64_t rewound = 0;           // How far the offset has gone back, in all.

    void add(const rd_kafka_message_t& message) {
        const size_t slot = used == 0 ? 0 : 1 + static_cast<size_t>(std::countr_zero(used));
        ++used;
        if (landmarks.size() <= slot) landmarks.resize(slot + 1);
        landmarks[slot] = Landmark::of(message);
        newest_sent_ms = std::max(newest_sent_ms, landmarks[slot].sent_ms);
    }
    void persist(Archive& archive) { archive(1, landmarks, 2, used, 3, newest_sent_ms, 4, last_reading, 5, rewound); }
};

struct ReadPosition {
    static constexpr int64_t from_start = -1;

    int64_t offset = from_start;  // Of the next message.
    Trail trail{};
};

}  // namespace decant
