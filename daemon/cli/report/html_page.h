// Wraps a report's data in a page that draws it, and can load nothing.
#pragma once

#include "daemon/reports/report.h"

namespace decant {

std::string html_page_of(const Json& data);

}  // namespace decant
