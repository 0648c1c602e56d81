// The one table of the cleaning stages and their methods.
#pragma once

#include "engine/plan/registry.h"

namespace decant {

const Registry& cleaning_registry();

}  // namespace decant
