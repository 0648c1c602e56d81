// What decant_describe tells.
#pragma once

#include "daemon/reports/report.h"

namespace decant {

// `output` is a query or a stream.
Json describe_output(const Catalog& catalog, const std::string& output, const Names& altered);

}  // namespace decant
