// The answers to SHOW MODELS and SHOW MODEL, and what SAVE MODEL writes.
#pragma once

#include "daemon/reports/report.h"

namespace decant {

Json show_models(const Runtime& runtime);
Json show_model(const Runtime& runtime, const std::string& name);
// It waits for fits that are under way.
Status save(const Runtime& runtime, const command::SaveModel& request);

}  // namespace decant
