// The answers to SHOW and EXPLAIN.
#pragma once

#include <nlohmann/json.hpp>

#include "daemon/runtime/runtime.h"

namespace decant {

using Json = nlohmann::ordered_json;

// Tells what a runtime knows nothing of: the rows of SOURCES and SINKS, and of STATE what is `synced`, and any `fault`.
using ConnectorReport = std::function<Json(const std::string& subject)>;

// Applies a command, and gives its reply.
Json answer(Runtime& runtime, const Command& command, const ConnectorReport& connectors);

// One line. Bytes that are not UTF-8 are replaced.
std::string line_of(const Json& json);

}  // namespace decant
