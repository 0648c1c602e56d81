// Holds the bars of means, with nothing declared, against noise of several colours; and the self-audit against the
// truth.
#pragma once

namespace decant::calibration {

// Prints a table, and each cell that fails. True if none does.
bool calibrate_learning(bool quick);

}  // namespace decant::calibration
