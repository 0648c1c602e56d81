// Finds the header, the units and the readings of a CSV file, with no stream to go by.
#pragma once

#include "daemon/cli/infer/sample.h"

namespace decant {

// `given` are the names of the columns, or empty.
FileSample sample_of_csv(std::string_view text, const std::vector<std::string>& given);

}  // namespace decant
