// The clauses and statements that reach into the history.
#include <fmt/format.h>

#include "engine/data/time_reader.h"
#include "engine/formats/revision_marks.h"
#include "lang/bind/binding.h"

namespace decant {
namespace {

Result<EncodeOptions> bind_form(const ast::Clause& format_clause, const ast::Clause& quality, const ast::Clause& zone) {
    EncodeOptions options;
    if (zone) DECANT_TRY(assign(options.zone, Zone::load((*zone)[0].text).at((*zone)[0].span)));
    if (format_clause) {
        const auto format = parse_format((*format_clause)[0].text);
        if (!format)
            return Error{"bad_option", "no such format", "choose from json, csv, line, table",
                         (*format_clause)[0].span};
        options.format = *format;
    }
    if (quality) {
        const auto form = parse_quality_form((*quality)[0].text);
        if (!form)
            return Error{"bad_option", "no such form of quality", "choose from " + join(quality_form_names()),
                         (*quality)[0].span};
        options.quality = *form;
    }
    return options;
}

const Schema& schema_of_rows(const std::string& name, const Catalog& catalog) {
    return catalog.queries.contains(name) ? catalog.queries.at(name)->plan->output.schema
                                          : catalog.streams.at(name)->schema;
}

Result<command::Moment> bind_moment(const Syntax& clause, const std::string& name, const Catalog& catalog) {
    const Syntax& node = clause[0];
    if (node.kind == Syntax::Kind::duration) {
        DECANT_LET(ago, bind_duration(node));
        return command::Moment{.ago = ago};
    }
    DECANT_LET(time, TimeReader({.zone = time_spelling_of(name, catalog).zone}).read(node.text).at(node.span));
    return command::Moment{time.first};
}

Result<command::Period> bind_period(const ast::Clause& from, const ast::Clause& to, const std::string& name,
                                    const Catalog& catalog) {
    command::Period period;
    if (from) DECANT_TRY(assign(period.from, bind_moment(*from, name, catalog)));
    if (!to) return period;
    DECANT_TRY(assign(period.to, bind_moment(*to, name, catalog)));
    const bool is_reversed = period.from.ago && period.to.ago
                                 ? period.from.ago <= period.to.ago
                                 : !period.from.ago && !period.to.ago && period.from.time >= period.to.time;
    if (is_reversed) return Error{"bad_option", "TO is not after FROM", "the period leaves out its end", to->span};
    return period;
}

}  // namespace

Result<Duration> bind_history(const ast::Clause& history) {
    if (!history) return default_history;
    return (*history)[0].is("NONE") ? Duration{0} : bind_duration((*history)[0]);
}

Result<command::Tail> bind_tail(const ast::Tail& statement, const Catalog& catalog) {
    DECANT_TRY(reject_repeat(statement.repeated));
    DECANT_LET(options, bind_form(statement.format, statement.quality, statement.zone));
    if (statement.with_revisions) {
        DECANT_TRY(check_revisable(schema_of_rows(statement.name.text, catalog)).at(statement.with_revisions->span));
        options.revisions = Revisions::marked;
    }
    command::Tail tail{statement.name.text, options};
    if (!statement.since) return tail;
    DECANT_LET(since, bind_moment(*statement.since, tail.name, catalog));
    tail.since_ago = since.ago;
    if (!since.ago) tail.since = since.time;
    return tail;
}

Result<command::Export> bind_export(const ast::Export& statement, const Catalog& catalog) {
    DECANT_TRY(reject_repeat(statement.repeated));
    const std::string& name = statement.name.text;
    DECANT_LET(options, bind_form(statement.format, statement.quality, statement.zone));
    DECANT_LET(period, bind_period(statement.from, statement.to, name, catalog));
    command::Export request{name, options, period};
    if (!statement.where) return request;
    const Schema& schema = schema_of_rows(name, catalog);
    for (const Syntax& key : statement.where->children) {
        const std::optional<ColumnRef> column = schema.find(key[0].text);
        if (!column || column->kind != ColumnRef::Kind::key)
            return Error{"unknown_column", fmt::format("{} has no key {}", name, quote(key[0].text)),
                         schema.keys.empty() ? "" : "its keys are " + join(schema.keys), key[0].span};
        if (!request.keys.emplace(column->index, key[1].text).second)
            return Error{"bad_option", quote(key[0].text) + " is given twice", "", key[0].span};
    }
    return request;
}

Result<command::Reprocess> bind_reprocess(const ast::Reprocess& statement, const Catalog& catalog) {
    DECANT_TRY(reject_repeat(statement.repeated));
    DECANT_LET(period, bind_period(statement.from, statement.to, statement.query.text, catalog));
    return command::Reprocess{statement.query.text, period};
}

}  // namespace decant
