// docs/kafka.md states these.
#pragma once

#include <cstddef>

namespace decant::kafka_limits {

constexpr size_t fetched_bytes = 16'777'216;  // Of one partition, that wait in the daemon.
constexpr size_t message_bytes = 1'000'000;   // That is sent.
constexpr size_t snapshot_piece_bytes = 524'288;
constexpr size_t placed_sensors = 1'000'000;  // Of which a group remembers how they were keyed.

}  // namespace decant::kafka_limits
