// The program's log, on standard error.
#pragma once

namespace decant {

// From now on each message is one line, with its time and level, whatever characters it holds.
void set_up_log();

}  // namespace decant
