// Finds the columns of a sample that give the time, and how they spell it.
#pragma once

#include "daemon/cli/infer/sample.h"

namespace decant {

struct TimeGuess {
    std::vector<size_t> columns;
    std::vector<std::string> formats;  // Empty text needs no FORMAT. If several, the file is ambiguous.
    std::string zone{};
};

std::optional<TimeGuess> guess_time(const FileSample& sample);

}  // namespace decant
