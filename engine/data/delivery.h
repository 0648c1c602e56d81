// The file, request, message or connection that a reading came in. Equal readings of one delivery all count, and
// those of a later one are repeats.
#pragma once

#include <cstdint>

namespace decant {

// A number that no other delivery has, times `delivery::step`, plus the marks below. Stored.
using Delivery = uint64_t;

namespace delivery {

constexpr Delivery unchecked = 0;   // The reading is never a repeat, as when the daemon has given it its time.
constexpr Delivery connection = 1;  // It stays open, so the sender may send a batch again within it.
constexpr Delivery conflict = 2;    // The verdict that a kept reading has its keys and time, and other values.
constexpr Delivery repeat = 4;      // The verdict that it repeats a kept reading.
constexpr Delivery step = 8;

}  // namespace delivery

}  // namespace decant
