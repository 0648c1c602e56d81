// Refuses a goal that makes no sense for a plan, or that no parameters can meet.
#pragma once

#include "engine/plan/goal.h"
#include "engine/plan/plan.h"

namespace decant {

Status check_goal(const Plan& plan, const GoalClauses& clauses);
// The part of it that an ALTER must pass together with the clauses that stay.
Status check_front(const Goal& goal);

}  // namespace decant
