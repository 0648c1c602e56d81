// Models as JSON: for SHOW MODEL, and the versioned files of SAVE MODEL. docs/reference/models.md has the format.
#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>

#include "engine/plan/model.h"

namespace decant {

// Fits by the sensor's key.
using FitsByKey = std::map<std::string, std::shared_ptr<const Fit>>;

nlohmann::ordered_json describe_fit(const Model& model, const Fit& fit);
std::string save_model(const Model& model, const FitsByKey& fits);
Status load_model(Model& model, std::string_view json);
bool is_model_file(std::string_view json);

}  // namespace decant
