#pragma once

#include "engine/data/delivery.h"

namespace decant {

// It differs from all that this process, or an earlier one, has given. Any thread may call it.
Delivery next_delivery();

}  // namespace decant
