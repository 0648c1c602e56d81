#include "lang/binder.h"

#include <fmt/format.h>

#include "lang/bind/binding.h"

namespace decant {
namespace {

// For the text of a statement that has been bound before, and so is known to parse.
template <class Kind>
Kind parse_own(std::string_view statement) {
    return std::get<Kind>(ast::parse_script(statement)->front().body);
}

class Binder {
public:
    Binder(std::string_view script, Catalog& catalog, const Environment& environment)
        : source_{script}, catalog_(catalog), environment_(environment) {}

    // There is a handler for each kind of statement and no catch-all, so a kind without one does not compile.
    Result<Command> bind(const ast::Statement& statement) {
        return std::visit([this](const auto& body) { return this->handle(body); }, statement.body).at(statement.span);
    }

private:
    Result<Command> handle(const ast::CreateStream& create) {
        if (is_in_force(create)) return Command(command::Nothing{});
        DECANT_TRY(check_is_free(create.name));
        DECANT_LET(stream, bind_stream(create, environment_.replay));
        DECANT_TRY(bind_reading_rules(create, context(), stream));
        stream.units = environment_.make_column_units();
        return Command(
            command::CreateStream{catalog_.streams[create.name.text] = std::make_shared<StreamSpec>(stream)});
    }

    Result<Command> handle(const ast::CreateTable& create) {
        if (is_in_force(create))
            return create.file ? check_same_file(create, *create.file) : Command(command::Nothing{});
        DECANT_TRY(check_is_free(create.name));
        DECANT_LET(table, bind_table(create, &environment_));
        return Command(
            command::CreateTable{catalog_.tables[create.name.text] = std::make_shared<Table>(std::move(table))});
    }

    Result<Command> handle(const ast::Insert& insert) { return handle_of_table(insert, bind_insert); }
    Result<Command> handle(const ast::Delete& statement) { return handle_of_table(statement, bind_delete); }
    Result<Command> handle(const ast::ShowTable& show) { return handle_of_table(show, bind_show_table); }
    Result<Command> handle_of_table(const auto& statement, const auto& bind_it) {
        DECANT_TRY(check_is(statement.table, {"table"}));
        DECANT_LET(bound, bind_it(statement, context()));
        return Command(std::move(bound));
    }

    Result<Command> handle(const ast::CreateModelFromFile& create) {
        if (is_in_force(create)) return check_same_file(create, create.file);
        DECANT_TRY(check_is_free(create.name));
        auto model = std::make_shared<Model>(Model{create.name.text, {}, {}, {}, environment_.make_fit_store()});
        DECANT_LET(json, environment_.read_file(create.file.text).at(create.file.span));
        DECANT_TRY(environment_.registry.load_model(*model, json).at(create.file.span));
        const ModelSpec spec{model, create.text, nullptr, json};
        return Command(command::CreateModel{catalog_.models[create.name.text] = std::make_shared<ModelSpec>(spec)});
    }

    Result<Command> handle(const ast::CreateModel& create) {
        if (is_in_force(create)) return Command(command::Nothing{});
        DECANT_TRY(check_is_free(create.name));
        DECANT_LET(spec, bind_model(create, context()));
        return Command(command::CreateModel{catalog_.models[create.name.text] = std::make_shared<ModelSpec>(spec)});
    }

    Result<Command> handle(const ast::CreateQuery& create) {
        if (!create.or_replace && is_in_force(create)) return Command(command::Nothing{});
        const Syntax& name = create.name;
        const bool exists = catalog_.queries.contains(name.text);
        if (!exists || !create.or_replace)
            DECANT_TRY(check_is_free(name, exists ? "write CREATE OR REPLACE QUERY" : "DROP it first"));
        const std::string replaced = exists ? catalog_.queries.at(name.text)->statement : "";
        command::CreateQueries created;
        DECANT_TRY(create_query(create, source_, created));
        for (const auto& query : created.queries)
            for (const std::string& reader : catalog_.readers_of(query->name))
                if (catalog_.models.contains(reader) && created.queries.front()->statement != replaced)
                    return Error{"in_use", fmt::format("the model {} is trained on {}", reader, query->name),
                                 "DROP it first", name.span};
        return Command(created);
    }

    Result<Command> handle(const ast::AlterQuery& alter) {
        DECANT_TRY(check_is(alter.name, {"query"}));
        DECANT_LET(altered, bind_alter(alter, context()));
        return Command(altered);
    }

    Result<Command> handle(const ast::Drop& drop) {
        const Syntax& name = drop.name;
        DECANT_TRY(check_is(name, {lower(drop.kind)}));
        DECANT_TRY(check_not_built_in(name));
        if (const auto readers = catalog_.readers_of(name.text); !readers.empty())
            return Error{"in_use", fmt::format("{} is read by {}", name.text, join(readers)), "DROP those first",
                         name.span};
        catalog_.erase(name.text);
        return Command(command::Drop{name.text});
    }

    [[nodiscard]] Result<Command> handle(const ast::Show& show) const {
        const auto& keywords = command::Show::keywords;
        const auto subject =
            static_cast<command::Show::Subject>(std::ranges::find(keywords, show.subject) - keywords.begin());
        if (!show.name) return Command(command::Show{subject});
        const std::string kind = show.subject == "MODEL" ? "model" : "query";
        DECANT_TRY(check_is(*show.name, {show.subject == "SENSORS" ? "stream" : kind}));
        return Command(command::Show{subject, show.name->text});
    }

    [[nodiscard]] Result<Command> handle(const ast::Explain& explain) const {
        DECANT_TRY(check_is(explain.name, {"query", "stream"}));
        return Command(command::Explain{explain.name.text});
    }

    [[nodiscard]] Result<Command> handle(const ast::SaveModel& save) const {
        DECANT_TRY(check_is(save.name, {"model"}));
        return Command(command::SaveModel{save.name.text, save.file.text});
    }

    [[nodiscard]] Result<Command> handle(const ast::Tail& tail) const {
        DECANT_TRY(check_is(tail.name, {"query", "stream"}));
        DECANT_LET(bound, bind_tail(tail, catalog_));
        return Command(bound);
    }

    [[nodiscard]] Result<Command> handle(const ast::Export& request) const {
        DECANT_TRY(check_is(request.name, {"query", "stream"}));
        DECANT_LET(bound, bind_export(request, catalog_));
        return Command(bound);
    }

    [[nodiscard]] Result<Command> handle(const ast::Reprocess& request) const {
        DECANT_TRY(check_is(request.query, {"query"}));
        DECANT_LET(bound, bind_reprocess(request, catalog_));
        return Command(bound);
    }

    [[nodiscard]] Result<Command> handle(const ast::Flush& flush) const {
        DECANT_TRY(check_is(flush.stream, {"stream"}));
        return Command(command::Flush{flush.stream.text});
    }

    [[nodiscard]] Result<Command> handle(const ast::Feed& feed) const {
        DECANT_TRY(check_is(feed.stream, {"stream"}));
        DECANT_TRY(check_not_built_in(feed.stream));
        return Command(command::Feed{feed.stream.text});
    }

    static Result<Command> handle(const ast::Checkpoint& /*checkpoint*/) { return Command(command::Checkpoint{}); }
    static Result<Command> handle(const ast::Backup& /*backup*/) { return Command(command::Backup{}); }
    static Result<Command> handle(const ast::Script& script) { return Command(command::Script{script.text}); }
    static Result<Command> handle(const ast::Tuner& tuner) { return Command(command::Tuner{tuner.message}); }

    BindContext context() { return {source_, catalog_, environment_, drafts_}; }

    // Is there an object with this very statement? Blanks and comments do not count.
    [[nodiscard]] bool is_in_force(const ast::Create& create) const {
        const std::string& name = create.name.text;
        if (is_built_in(name) || catalog_.kind_of(name) != lower(create.kind)) return false;
        const auto own = ast::parse_script(catalog_.definition_of(name).statement);
        const auto* created = own && !own->empty() ? own->front().as<ast::Create>() : nullptr;
        return created != nullptr && created->from_name == create.from_name;
    }

    [[nodiscard]] Result<Command> check_same_file(const ast::Create& create, const Syntax& file) const {
        DECANT_LET(content, environment_.read_file(file.text).at(file.span));
        if (content == catalog_.definition_of(create.name.text).file) return Command(command::Nothing{});
        return Error{"already_exists",
                     fmt::format("there is already a {} {}, and its file has changed since", lower(create.kind),
                                 quote(create.name.text)),
                     "DROP it first", create.name.span};
    }

    [[nodiscard]] Status check_is(const Syntax& name, const std::vector<std::string>& kinds) const {
        if (std::ranges::count(kinds, catalog_.kind_of(name.text)) > 0) return Ok{};
        return catalog_.not_found(name.text, kinds).at(name.span);
    }

    static Status check_not_built_in(const Syntax& name) {
        if (!is_built_in(name.text)) return Ok{};
        return Error{"built_in", "names that start with sys. belong to the daemon", "", name.span};
    }

    [[nodiscard]] Status check_is_free(const Syntax& name, const std::string& hint = "DROP it first") const {
        DECANT_TRY(check_not_built_in(name));
        if (const std::string kind = catalog_.kind_of(name.text); !kind.empty())
            return Error{"already_exists", fmt::format("there is already a {} {}", kind, quote(name.text)), hint,
                         name.span};
        if (catalog_.names().size() < limits::objects) return Ok{};
        return Error{"limit", fmt::format("there are already {} streams, tables, queries and models", limits::objects)};
    }

    Status create_query(const ast::CreateQuery& create, const ScriptText& source, command::CreateQueries& created) {
        DECANT_LET(query, bind_query(create, {source, catalog_, environment_, drafts_}));
        const ByName<size_t> upstream = catalog_.upstream_of(query);
        if (upstream.contains(query.name))
            return Error{"cycle", query.name + " would read its own output", "", create.pipeline[0].span};
        if (std::ranges::any_of(upstream, [](const auto& source) { return source.second > limits::query_depth; }))
            return Error{"limit", fmt::format("queries may stand on each other {} deep", limits::query_depth)};
        // A query that reads two replaced queries is bound twice, and belongs after both.
        std::erase_if(created.queries, [&](const auto& earlier) { return same_name(earlier->name, query.name); });
        created.queries.push_back(catalog_.queries[query.name] = std::make_shared<QuerySpec>(query));

        // The queries that read this one were bound to its old columns, so they are bound again.
        for (const std::string& reader : catalog_.readers_of(query.name)) {
            if (!catalog_.queries.contains(reader)) continue;
            const std::string statement = catalog_.queries.at(reader)->statement;
            const auto rebound = create_query(parse_own<ast::CreateQuery>(statement), {statement}, created);
            if (!rebound)
                return Error{"in_use", fmt::format("this would break {}: {}", reader, rebound.error().message),
                             "DROP it first", create.name.span};
        }
        return Ok{};
    }

    ScriptText source_;
    Catalog& catalog_;
    const Environment& environment_;
    TableDrafts drafts_;
};

}  // namespace

Result<std::vector<Command>> bind_script(std::string_view script, Catalog catalog, const Environment& environment,
                                         Sender sender) {
    DECANT_LET(statements, ast::parse_script(script));
    Binder binder(script, catalog, environment);
    std::vector<Command> commands;
    for (const ast::Statement& statement : statements) {
        if (sender == Sender::script &&
            statement.is<ast::Tail, ast::Export, ast::Backup, ast::Feed, ast::Script, ast::Tuner>())
            return Error{
                "needs_connection", statement.keywords + " cannot be part of a script",
                statement.is<ast::Feed, ast::Script, ast::Tuner>() ? "" : "use decant " + lower(statement.keywords),
                statement.span};
        DECANT_LET(command, binder.bind(statement));
        commands.push_back(std::move(command));
    }
    return commands;
}

std::shared_ptr<const StreamSpec> bind_built_in_stream(std::string_view statement) {
    auto stream = std::make_shared<StreamSpec>(*bind_stream(parse_own<ast::CreateStream>(statement), false));
    // The daemon's own figures are exact, so its fields carry no quality.
    for (Field& field : stream->schema.fields) field = {.name = field.name, .type = field.type};
    return stream;
}

std::shared_ptr<Table> make_marks_table() {
    return std::make_shared<Table>(*bind_table(parse_own<ast::CreateTable>(marks_statement), nullptr));
}

}  // namespace decant
