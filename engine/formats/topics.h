// Topics with columns in braces, such as site/{room}/temp: read from a message, and written for a row.
#pragma once

#include "engine/formats/encoder.h"
#include "engine/ingest/decoder.h"

namespace decant {

// A part in braces must be a whole level.
Status check_subscription(std::string_view pattern);
// With a + for each part in braces.
std::string subscription_of(std::string_view pattern);
// Those parts of a topic, and the whole as `topic`. Nothing if it does not fit.
std::optional<Labels> labels_of(std::string_view pattern, std::string_view topic);

// With no schema, any name will do. {query} is the measurement, unless a column has that name.
Status check_publication(std::string_view pattern, const Schema* schema);
// Each line as such a message. The labels fill the braces.
std::string as_messages(std::string_view pattern, const Unmatched& unmatched);

// Writes each row as a NUL, its topic, a NUL and its text.
std::unique_ptr<Encoder> make_message_encoder(const Schema& schema, const Level& level, EncodeOptions options);

}  // namespace decant
