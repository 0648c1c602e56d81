// The five cleaning stages, as the language reaches them.
#pragma once

#include "engine/plan/registry.h"

namespace decant {

Status add_point(Plan& plan, const PointRequest& request);
Status add_smooth(Plan& plan, const SmoothRequest& request);
Status add_merge(Plan& plan, const MergeRequest& request);
Status add_arbitrate(Plan& plan, const ArbitrateRequest& request);
Status add_flag(Plan& plan, const std::vector<MethodRequest>& requests);
Status add_presence(Plan& plan, const MethodRequest& request);
Status add_training(Plan& plan, const TrainingRequest& request);
Status add_prediction(Plan& plan, const PredictionRequest& request);
Status add_virtualize(Plan& plan, const NamedExpr& item);

}  // namespace decant
