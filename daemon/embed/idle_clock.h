// Moves the clock of a REPLAY stream with no reading, as the wall clock moves that of a silent live one.
#pragma once

#include "daemon/runtime/running_stream.h"

namespace decant {

// Call before the stream's first reading.
void prepare_to_idle(RunningStream& stream);
// An earlier time than the clock's does nothing.
void idle_until(RunningStream& stream, Time time);
// The longest step of the clock in which no reading counts as a jump, and no more than one search for forgotten sensors
// is due.
Duration idle_step(const Timing& timing);

}  // namespace decant
