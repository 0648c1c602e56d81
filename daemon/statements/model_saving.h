// SAVE MODEL. The files of one script are written together, or none is.
#pragma once

#include <span>

#include "daemon/runtime/runtime.h"

namespace decant {

// Saves the models as they are now. It waits for fits that are under way.
Status save_model_files(const Dataflow& dataflow, std::span<const command::SaveModel> requests);

// For a script that has been bound and not yet applied: saves each model as it will be at its SAVE MODEL. The runtime
// is not changed.
Status save_models_ahead(Runtime& runtime, std::span<const Command> script);

}  // namespace decant
