#include "engine/exec/line_rebuilder.h"
#include "engine/ops/ops.h"

namespace decant {

void add_rebuild(Plan& plan) {
    for (Field& field : plan.output.schema.fields) field.lined = false;
    plan.add<LineRebuilder>("rebuild", "the readings on each line", {plan.output.schema},
                            {.kind = Effect::Kind::rebuild});
}

}  // namespace decant
