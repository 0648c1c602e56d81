// The writes that were taken in, and then got 503 because the disk failed under them. Their readings are stored once
// the disk works again, so the client's retry must not count a second time. The marks are source offsets, which are
// stored in step with the readings.
#pragma once

#include "daemon/runtime/dataflow.h"

namespace decant {

// Tells a write's body from others.
std::string mark_of_write(std::string_view body);
void remember_failed_write(Dataflow& dataflow, const std::string& mark);

// If the body starts with that of a failed write, forgets that write and gives its length; else 0. Telegraf's retry
// has the lines that it has gathered since at its end.
size_t take_failed_write(Dataflow& dataflow, std::string_view body);

}  // namespace decant
