#include "lang/binder.h"

#include <fmt/format.h>

#include "engine/data/time_reader.h"
#include "engine/formats/table_reader.h"
#include "lang/binding.h"

namespace decant {
namespace {

class Binder {
public:
    Binder(std::string_view script, Catalog& catalog, const Environment& environment)
        : source_{script}, catalog_(catalog), environment_(environment) {}

    Result<Command> bind(const Syntax& statement) {
        if (statement.is("CREATE")) return create(statement[0]);
        if (statement.is("ALTER QUERY")) return alter(statement);
        if (statement.is("DROP")) return drop(lower(statement[0].text), statement[1]);
        if (statement.is("SHOW") && !statement[0].children.empty()) {
            DECANT_TRY(check_is(statement[0][0], {statement[0].is("SENSORS") ? "stream"
                                                  : statement[0].is("MODEL") ? "model"
                                                                             : "query"}));
            return Command(command::Show{statement[0].text, statement[0][0].text});
        }
        if (statement.is("SHOW")) return Command(command::Show{statement[0].text});
        if (statement.is("SCRIPT")) return Command(command::Script{statement[0].text});
        if (statement.is("TAIL")) return tail(statement);
        if (statement.is("CHECKPOINT")) return Command(command::Checkpoint{});
        const Syntax& name = statement[0];
        if (statement.is("SAVE MODEL")) {
            DECANT_TRY(check_is(name, {"model"}));
            return Command(command::SaveModel{name.text, statement[1].text});
        }
        if (statement.is("EXPLAIN")) {
            DECANT_TRY(check_is(name, {"query", "stream"}));
            return Command(command::Explain{name.text});
        }
        DECANT_TRY(check_is(name, {"stream"}));
        if (statement.is("FLUSH")) return Command(command::Flush{name.text});
        DECANT_TRY(check_not_built_in(name));
        return Command(command::Feed{name.text});
    }

private:
    [[nodiscard]] Status check_is(const Syntax& name, const std::vector<std::string>& kinds) const {
        if (std::ranges::count(kinds, catalog_.kind_of(name.text)) > 0) return Ok{};
        return catalog_.not_found(name.text, kinds).at(name.span);
    }

    static Status check_not_built_in(const Syntax& name) {
        if (!is_built_in(name.text)) return Ok{};
        return Error{"built_in", "names that start with sys. belong to the daemon", "", name.span};
    }

    [[nodiscard]] Status check_is_free(const Syntax& name, const std::string& hint) const {
        DECANT_TRY(check_not_built_in(name));
        if (const std::string kind = catalog_.kind_of(name.text); !kind.empty())
            return Error{"already_exists", fmt::format("there is already a {} {}", kind, quote(name.text)), hint,
                         name.span};
        if (catalog_.names().size() < limits::objects) return Ok{};
        return Error{"limit", fmt::format("there are already {} streams, tables, queries and models", limits::objects)};
    }

    Result<Command> create(const Syntax& creation) {
        const Syntax& name = creation[0];
        const bool replaces = creation.is("OR REPLACE QUERY") && catalog_.queries.contains(name.text);
        const bool could_replace = creation.is("QUERY") && catalog_.queries.contains(name.text);
        if (!replaces)
            DECANT_TRY(check_is_free(name, could_replace ? "write CREATE OR REPLACE QUERY" : "DROP it first"));
        if (creation.is("STREAM")) {
            DECANT_LET(stream, bind_stream(creation, source_, environment_.replay));
            return Command(command::CreateStream{catalog_.streams[name.text] = std::make_shared<StreamSpec>(stream)});
        }
        if (creation.is("TABLE")) {
            const Syntax& file = creation[1];
            DECANT_LET(csv, environment_.read_file(file.text).at(file.span));
            DECANT_LET(table, read_table(name.text, csv, file.text).at(file.span));
            table.statement = "CREATE " + source_.text_of(creation) + ";";
            table.file = csv;
            return Command(
                command::CreateTable{catalog_.tables[name.text] = std::make_shared<Table>(std::move(table))});
        }
        if (creation.is("MODEL")) {
            DECANT_LET(model, bind_model(creation, source_, catalog_, environment_));
            return Command(command::CreateModel{catalog_.models[name.text] = std::make_shared<ModelSpec>(model)});
        }
        const std::string replaced = replaces ? catalog_.queries.at(name.text)->statement : "";
        command::CreateQueries created;
        DECANT_TRY(create_query(creation, source_, created));
        for (const auto& query : created.queries)
            for (const std::string& reader : catalog_.readers_of(query->name))
                if (catalog_.models.contains(reader) && created.queries.front()->statement != replaced)
                    return Error{"in_use", fmt::format("the model {} is trained on {}", reader, query->name),
                                 "DROP it first", name.span};
        return Command(created);
    }

    Status create_query(const Syntax& creation, const Source& source, command::CreateQueries& created) {
        DECANT_LET(query, bind_query(creation, source, catalog_, environment_));
        const ByName<size_t> upstream = catalog_.upstream_of(query);
        if (upstream.contains(query.name))
            return Error{"cycle", query.name + " would read its own output", "", creation[1][0].span};
        if (std::ranges::any_of(upstream, [](const auto& source) { return source.second > limits::query_depth; }))
            return Error{"limit", fmt::format("queries may stand on each other {} deep", limits::query_depth)};
        // One that reads two of them is bound twice, and belongs after both.
        std::erase_if(created.queries, [&](const auto& earlier) { return same_name(earlier->name, query.name); });
        created.queries.push_back(catalog_.queries[query.name] = std::make_shared<QuerySpec>(query));

        // Its readers were bound to the old columns.
        for (const std::string& reader : catalog_.readers_of(query.name)) {
            if (!catalog_.queries.contains(reader)) continue;
            const std::string statement = catalog_.queries.at(reader)->statement;
            const auto rebound = create_query((*parse_script(statement)).front()[0], {statement}, created);
            if (!rebound)
                return Error{"in_use", fmt::format("this would break {}: {}", reader, rebound.error().message),
                             "DROP it first", creation[0].span};
        }
        return Ok{};
    }

    Result<Command> drop(const std::string& kind, const Syntax& name) {
        DECANT_TRY(check_is(name, {kind}));
        DECANT_TRY(check_not_built_in(name));
        if (const auto readers = catalog_.readers_of(name.text); !readers.empty())
            return Error{"in_use", fmt::format("{} is read by {}", name.text, join(readers)), "DROP those first",
                         name.span};
        catalog_.erase(name.text);
        return Command(command::Drop{name.text});
    }

    [[nodiscard]] Result<Command> alter(const Syntax& statement) const {
        DECANT_TRY(check_is(statement[0], {"query"}));
        DECANT_LET(altered, bind_alter(statement, source_, *catalog_.queries.at(statement[0].text), environment_));
        return Command(altered);
    }

    [[nodiscard]] Result<Command> tail(const Syntax& statement) const {
        DECANT_TRY(check_is(statement[0], {"query", "stream"}));
        DECANT_TRY(check_no_repeats(statement, 1));
        command::Tail tail{statement[0].text, {}};
        if (const Syntax* option = statement.find("FORMAT")) {
            const auto format = parse_format((*option)[0].text);
            if (!format)
                return Error{"bad_option", "no such format", "choose from json, csv, line, table", (*option)[0].span};
            tail.options.format = *format;
        }
        if (const Syntax* option = statement.find("QUALITY")) {
            const auto form = parse_quality_form((*option)[0].text);
            if (!form)
                return Error{"bad_option", "no such form of quality", "choose from " + join(quality_form_names()),
                             (*option)[0].span};
            tail.options.quality = *form;
        }
        if (const Syntax* option = statement.find("SINCE")) DECANT_TRY(bind_since((*option)[0], tail));
        return Command(tail);
    }

    static Status bind_since(const Syntax& since, command::Tail& tail) {
        if (since.kind == Syntax::Kind::duration) {
            DECANT_LET(length, bind_duration(since));
            tail.since_ago = length;
            return Ok{};
        }
        DECANT_LET(time, TimeReader({}).read(since.text).at(since.span));
        tail.since = time.first;
        return Ok{};
    }

    Source source_;
    Catalog& catalog_;
    const Environment& environment_;
};

}  // namespace

Result<std::vector<Command>> bind_script(std::string_view script, Catalog catalog, const Environment& environment,
                                         Sender sender) {
    DECANT_LET(statements, parse_script(script));
    Binder binder(script, catalog, environment);
    std::vector<Command> commands;
    for (const Syntax& statement : statements) {
        if (sender == Sender::script && (statement.is("TAIL") || statement.is("FEED") || statement.is("SCRIPT")))
            return Error{"needs_connection", statement.text + " cannot be part of a script",
                         statement.is("TAIL") ? "use decant tail" : "", statement.span};
        DECANT_LET(command, binder.bind(statement).at(statement.span));
        commands.push_back(std::move(command));
    }
    return commands;
}

std::shared_ptr<const StreamSpec> bind_built_in_stream(std::string_view statement) {
    auto stream = std::make_shared<StreamSpec>(*bind_stream((*parse_script(statement)).front()[0], {statement}, false));
    // Its numbers are exact.
    for (Field& field : stream->schema.fields) field = {.name = field.name, .type = field.type};
    return stream;
}

}  // namespace decant
