// Topics with columns in braces, such as site/{room}/temp: read from a message, and written for a row.
#pragma once

#include "engine/formats/encoder.h"
#include "engine/ingest/decoder.h"

namespace decant {

// Fails unless each wildcard and each name in braces is a whole level.
Status check_subscription(std::string_view pattern);
// The MQTT filter, which has a + for each name in braces.
std::string subscription_of(std::string_view pattern);
// The levels that stand for the names in braces, and the whole as `topic`. Nothing if the topic does not match.
std::optional<Labels> labels_of(std::string_view pattern, std::string_view topic);

// Checks a sink's topic, and with a schema its names too. {query} is the measurement, unless a column has that name.
Status check_publication(std::string_view pattern, const Schema* schema);
// Each line as a message in the form of `make_message_encoder`. The labels fill the braces.
std::string as_messages(std::string_view pattern, const Unmatched& unmatched);

// Where a pattern ends with this, the topic of each row is followed by it and the row's time.
constexpr char topic_time_mark = '\x01';

struct TopicMessage {
    std::string_view topic;
    std::string_view payload;
    std::optional<Time> time{};
};
// Reads what `as_messages` and `make_message_encoder` write.
std::vector<TopicMessage> messages_in(std::string_view lines);

// Writes each row as a NUL, its topic, a NUL and its text.
std::unique_ptr<Encoder> make_message_encoder(const Schema& schema, const Level& level, EncodeOptions options);

}  // namespace decant
