#include "daemon/runtime/deliveries.h"

#include <atomic>
#include <chrono>

namespace decant {

// A count, since neighbouring numbers take almost no room in the history. It starts from the time of day in tenths of
// a microsecond, which no process outruns.
Delivery next_delivery() {
    static std::atomic<Delivery> count =
        static_cast<Delivery>(std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds(100));
    return ++count * delivery::step;
}

}  // namespace decant
