// Guesses what each column of a sample holds.
#pragma once

#include "daemon/cli/infer/sample.h"

namespace decant {

struct ColumnGuess {
    std::string type;  // As CREATE STREAM spells it.
    std::string unit{};
    std::vector<std::string> markers{};  // The literals for MISSING.
};

ColumnGuess guess_column(const SampledColumn& column, const FileSample& sample);

}  // namespace decant
