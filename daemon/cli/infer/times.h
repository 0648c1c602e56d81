// Finds the columns of a sample that give the time, and how they spell it.
#pragma once

#include "daemon/cli/infer/sample.h"

namespace decant {

struct TimeGuess {
    std::vector<size_t> columns;
    std::vector<std::string> formats;  // Empty text needs no FORMAT. If several, the file is ambiguous.
    std::string zone{};
    std::string unit{};
};

// For each row, the cells of these columns, joined by spaces. Empty where one of them is.
std::vector<std::string> time_texts(const FileSample& sample, const std::vector<size_t>& columns);

std::optional<TimeGuess> guess_time(const FileSample& sample);

}  // namespace decant
