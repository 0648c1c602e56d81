// A stream's PERIOD and SHIFT, and the tables that it joins for them.
#include "engine/ops/ops.h"
#include "engine/ops/table_lookup.h"
#include "lang/bind/binding.h"

namespace decant {
namespace {

using Lookups = std::vector<std::shared_ptr<const TableLookup>>;

Result<std::shared_ptr<const ReadingRule>> bind_rule(const ast::Clause& clause, const Scope& scope,
                                                     const Lookups& lookups) {
    if (!clause) return std::shared_ptr<const ReadingRule>();
    const Syntax& node = (*clause)[0];
    DECANT_LET(expr, bind_expression(node, scope));
    if (expr.type == Type::text && !expr.spells_numbers)
        return Error{"type_mismatch", clause->text + " needs seconds, and this is TEXT",
                     "declare a table's column of values such as 15m as DURATION", node.span};
    if (expr.reads_quality()) return Error{"type_mismatch", "a reading has no quality figures yet", "", node.span};
    DECANT_LET(seconds, make_real(std::move(expr)).at(node.span));
    return make_reading_rule(lookups, std::move(seconds));
}

}  // namespace

Status bind_reading_rules(const ast::CreateStream& create, const BindContext& context, StreamSpec& stream) {
    if (create.period && stream.timing.every == 0)
        return Error{"bad_option", "PERIOD needs EVERY, for the readings to which it gives none", "",
                     create.period->span};
    if (create.shift && stream.timing.stamped_on_arrival)
        return Error{"bad_option", "SHIFT corrects a sender's clock, and the stream has no TIME", "",
                     create.shift->span};
    Schema schema = stream.schema;
    Scope scope{schema, stream.name, context.environment.registry.aggregate_names, stream.time_spelling};
    Lookups lookups;
    for (const Syntax& stage : create.joins) {
        if (!create.period && !create.shift)
            return Error{"bad_option", "a stream joins a table only for its PERIOD or SHIFT", "put the JOIN in a query",
                         stage.span};
        if (!context.catalog.tables.contains(stage[0].text))
            return context.catalog.not_found(stage[0].text, {"table"}).at(stage[0].span);
        DECANT_LET(joined, bind_table_join(stage, scope, schema, context).at(stage.span));
        scope.tables.push_back(context.catalog.tables.at(stage[0].text));
        stream.tables.push_back(lookups.emplace_back(joined.lookup)->use());
    }
    DECANT_TRY(assign(stream.period, bind_rule(create.period, scope, lookups)));
    stream.timing.period_varies = create.period.has_value();
    return assign(stream.shift, bind_rule(create.shift, scope, lookups));
}

}  // namespace decant
