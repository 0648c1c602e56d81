// The limits of Kafka sources and sinks, which the manual states.
#pragma once

#include <cstddef>

namespace decant::kafka_limits {

constexpr size_t fetched_bytes = 16'777'216;  // One partition's messages that wait in the daemon.
constexpr size_t message_bytes = 1'000'000;   // One message that is sent.
constexpr size_t burst_bytes = 268'435'456;   // Rows beyond a spool's size, from windows that close together.
constexpr size_t snapshot_piece_bytes = 524'288;
constexpr size_t placed_sensors = 1'000'000;  // Sensors whose message key a group remembers.

}  // namespace decant::kafka_limits
