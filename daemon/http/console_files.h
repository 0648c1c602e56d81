// The files of the web console, which are compiled in.
#pragma once

#include <optional>

#include "daemon/http/messages.h"

namespace decant {

std::optional<HttpMessage> console_file(std::string_view path);

}  // namespace decant
