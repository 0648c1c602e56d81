// Brings a running runtime to other definitions, and disturbs only what has changed.
#pragma once

#include "daemon/runtime/runtime.h"

namespace decant {

using Names = std::set<std::string, NameOrder>;

// An object starts afresh if it differs, or if one that it reads starts afresh. Gives those.
Names reshape(Runtime& runtime, const Catalog& wanted);

}  // namespace decant
