// VIRTUALIZE: a column computed from the others.
#include "cleaning/stages.h"
#include "engine/base/text.h"
#include "engine/ops/ops.h"

namespace decant {

Status add_virtualize(Plan& plan, const NamedExpr& output) {
    std::vector<NamedExpr> fields = present_fields(plan);
    const auto existing = plan.output.schema.find(output.name);
    if (!existing)
        fields.push_back(output);
    else if (existing->kind == ColumnRef::Kind::field)
        fields[existing->index] = output;
    else
        return Error{"duplicate_column", quote(output.name) + " is the time or a key, and cannot be replaced",
                     "choose another name", output.span};
    add_projection(plan, "virtualize", output.text, fields);
    return plan.output.schema.validate().at(output.span);
}

}  // namespace decant
