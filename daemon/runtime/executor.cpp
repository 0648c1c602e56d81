#include "daemon/runtime/executor.h"

#include <ranges>
#include <spdlog/spdlog.h>

#include "cleaning/registry.h"
#include "daemon/runtime/locked_column_units.h"
#include "optimizer/proof/suitability.h"
#include "optimizer/search/front.h"

namespace decant {

void Executor::Handler::operator()(const command::CreateQueries& create) const {
    Dataflow& dataflow = executor.dataflow_;
    Subscriptions& subscriptions = executor.subscriptions_;
    const auto running = dataflow.queries().find(create.queries.front()->name);
    const bool replaces = running != dataflow.queries().end();
    if (replaces) {
        if (running->second->spec->statement == create.queries.front()->statement) return;
        for (const auto& spec : create.queries) dataflow.queries().at(spec->name)->stop();
        dataflow.publish_events();
        for (const auto& spec : create.queries) executor.health_.withdraw(spec->name);
    }
    for (const auto& spec : create.queries) {
        if (replaces) subscriptions.park(*dataflow.queries().at(spec->name));
        subscriptions.attach_sinks(dataflow.add_query(spec, subscriptions.take_publisher(*spec), saved));
    }
}

void Executor::Handler::operator()(const command::Alter& alter) const {
    executor.dataflow_.queries().at(alter.query)->alter(alter);
}

void Executor::Handler::operator()(const command::Drop& drop) const {
    executor.dataflow_.remove(drop.name);
    const Past* past = executor.dataflow_.past;
    if (past == nullptr || !past->keeps_alerts(drop.name)) executor.health_.withdraw(drop.name);
}

Result<std::vector<Command>> Executor::bind(std::string_view script, Sender sender, const FileReader& read_file) const {
    const RuntimeOptions& options = dataflow_.options();
    Environment environment{cleaning_registry(), read_file, std::nullopt, options.replay, check_goal};
    environment.make_fit_store = [&] { return std::make_shared<FitTimeline>(options.fitting_thread); };
    environment.make_column_units = [] { return std::make_shared<LockedColumnUnits>(); };
    environment.front_of = [this](const QuerySpec& spec) {
        const auto running = dataflow_.queries().find(spec.name);
        if (running == dataflow_.queries().end() || running->second->spec->statement != spec.statement)
            return std::vector<ParameterValues>();
        const RunningQuery& query = *running->second;
        return query.shown_front.empty() ? values_of(query.tuner.front()) : query.shown_front;
    };
    if (const auto& sinks = subscriptions_.sinks()) {
        ByName<EncodeOptions>& formats = environment.sinks.emplace();
        for (const auto& [name, sink] : *sinks) formats[name] = sink.options;
    }
    DECANT_LET(commands, bind_script(script, dataflow_.catalog(), environment, sender));
    const auto reprocesses = [](const Command& command) { return std::holds_alternative<command::Reprocess>(command); };
    if (dataflow_.past == nullptr && std::ranges::any_of(commands, reprocesses))
        return Error{"no_history", "REPROCESS needs a history", "send it to a running daemon that has a state folder"};
    for (const Command& command : commands) {
        const auto* alter = std::get_if<command::Alter>(&command);
        if (alter != nullptr && dataflow_.queries().contains(alter->query))
            DECANT_TRY(check_front(alter->goal.applied_to(dataflow_.queries().at(alter->query)->tuner.goal())));
    }
    for (const ExecutorObserver* observer : observers) DECANT_TRY(observer->check(commands));
    return std::move(commands);
}

void Executor::apply(const Command& command, const SavedObject* saved) {
    observers.notify(&ExecutorObserver::before, command);
    std::visit(Handler{*this, saved}, command);
    observers.notify(&ExecutorObserver::after, command);
    dataflow_.share_mirror_bytes(dataflow_.options().mirror_bytes);
    dataflow_.publish_events();
}

Result<std::vector<Command>> Executor::execute(std::string_view script) {
    DECANT_LET(commands, bind(script));
    for (const Command& command : commands) apply(command);
    return commands;
}

Status Executor::define(const Definition& definition, const SavedObject* saved) {
    constexpr std::string_view plain = "CREATE QUERY";
    std::string statement = definition.statement;
    if (statement.starts_with(plain) && dataflow_.queries().contains(definition.name))
        statement.replace(0, plain.size(), "CREATE OR REPLACE QUERY");
    DECANT_LET(commands, bind(statement, Sender::script, [&](const std::string& /*path*/) { return definition.file; }));
    for (const Command& command : commands) apply(command, saved);
    return redo({definition.name, definition.edits});
}

Status Executor::redo(const command::EditTable& edit) {
    if (edit.change.empty()) return Ok{};
    const auto table = dataflow_.catalog().tables.find(edit.table);
    if (table == dataflow_.catalog().tables.end() || !table->second->fits(edit.change))
        return Error{"bad_state", "an edit does not fit " + edit.table};
    apply(edit);
    return Ok{};
}

// The tails of the queries are parked, for the queries that may take their names.
void Executor::drop_changed(const Catalog& wanted) {
    const Catalog before = dataflow_.catalog();
    const std::vector<std::string> running = before.names_in_order();
    Names going;
    for (const std::string& name : running)
        if (wanted.kind_of(name).empty() || before.definition_of(name) != wanted.definition_of(name) ||
            std::ranges::any_of(before.sources_of(name), [&](const auto& source) { return going.contains(source); }))
            going.insert(name);

    Past* const past = dataflow_.past;
    if (past != nullptr) past->prepare_reshape(going, wanted);
    // Sources first, so that their last rows reach their readers.
    for (const std::string& name : running) {
        if (!going.contains(name) || (past != nullptr && past->goes_on(name))) continue;
        spdlog::info("{} {}", name, wanted.kind_of(name).empty() ? "is no longer defined" : "starts afresh");
        if (before.streams.contains(name)) apply(command::Flush{name});
        if (before.queries.contains(name)) dataflow_.queries().at(name)->stop();
    }
    for (const std::string& name : std::views::reverse(running)) {
        if (!going.contains(name)) continue;
        if (before.queries.contains(name)) subscriptions_.park(*dataflow_.queries().at(name));
        apply(command::Drop{name});
    }
}

Names Executor::reshape(const Catalog& wanted) {
    observers.notify(&ExecutorObserver::on_reshape_begin);
    drop_changed(wanted);
    Names fresh;
    for (const std::string& name : wanted.names_in_order()) {
        if (!dataflow_.catalog().kind_of(name).empty()) continue;
        if (const Status defined = define(wanted.definition_of(name)); !defined)
            spdlog::error("cannot create {}: {}", name, defined.error().text());
        fresh.insert(name);
    }
    for (const auto& [name, table] : wanted.tables) {
        const auto own = dataflow_.catalog().tables.find(name);
        if (own != dataflow_.catalog().tables.end() && own->second->edits != table->edits)
            std::ignore = redo({name, own->second->change_to(*table)});
    }
    observers.notify(&ExecutorObserver::on_reshape_end);
    subscriptions_.end_parked();
    return fresh;
}

}  // namespace decant
