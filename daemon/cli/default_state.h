// Where a daemon keeps its state if its config does not say.
#pragma once

#include "config/config.h"

namespace decant {

// An empty path is no config. It creates nothing, and what it gives does not change with the folders afterwards.
DefaultState default_state_for(const std::string& config_path);

}  // namespace decant
