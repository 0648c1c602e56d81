// Compares rows with the table that a test expects.
#pragma once

#include "daemon/reports/report.h"

namespace decant {

// `table` is a header and a line for each row, or the word `nothing`. The error shows the rows as they are.
Status compare_rows(const Json& rows, std::string_view table);

}  // namespace decant
