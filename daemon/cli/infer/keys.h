// Finds the keys of a sample by their effect: they tell apart the rows that share a time.
#pragma once

#include "daemon/cli/infer/columns.h"

namespace decant {

// `times` has a text for each row, and `guesses` a guess for each column. Makes a KEY of those that are needed.
void find_keys(const FileSample& sample, std::vector<std::string> times, std::vector<ColumnGuess>& guesses);

}  // namespace decant
