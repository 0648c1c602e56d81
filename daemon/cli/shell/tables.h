// Replies as a person reads them.
#pragma once

#include "daemon/reports/report.h"

namespace decant {

// Its rows as a table, and the rest below that.
std::string text_of_reply(const Json& reply);

}  // namespace decant
