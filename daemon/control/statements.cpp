#include "daemon/control/statements.h"

#include <fmt/format.h>
#include <span>

#include "daemon/statements/model_saving.h"
#include "lang/diagnostic.h"
#include "lang/statement.h"

namespace decant {
namespace {

bool allows(Role role, const ast::Statement& statement) {
    // `decant send` must learn the stream's columns. What is inside a SCRIPT is judged in its turn.
    if (statement.is<ast::Explain, ast::Script>()) return true;
    return role == Role::write ? statement.is<ast::Feed>()
                               : statement.is<ast::Show, ast::ShowTable, ast::Tail, ast::Export>();
}

Json perform(const ControlContext& context, const Command& command) {
    const Result<Json> members = std::visit(StatementHandler{context.runtime, context.host}, command);
    if (!members) return failure(members.error());
    Json reply{{"ok", true}};
    reply.update(*members);
    return reply;
}

Json not_stored(const std::string& why) {
    return failure({"not_stored", "it is in force, but may not survive a restart: " + why});
}

// The outcome, once the statements are durable.
Json make_durable(const ControlContext& context, const Json& outcome, std::string_view script) {
    const Status stored = context.host.keep(script);
    return stored ? outcome : not_stored(stored.error().text());
}

template <class Kind>
bool is_a(const Command& command) {
    return std::holds_alternative<Kind>(command);
}

// Only writes to the disk can fail once a script is bound, so they come before it changes anything.
Status write_ahead(const ControlContext& context, const std::vector<Command>& script) {
    const bool has_checkpoint = std::ranges::any_of(script, is_a<command::Checkpoint>);
    if (has_checkpoint || std::ranges::any_of(script, is_a<command::Flush>)) context.host.catch_up();
    if (has_checkpoint) DECANT_TRY(context.host.checkpoint());
    return save_models_ahead(context.runtime, script);
}

// Refuses changes that could not be stored. A DROP alone goes ahead, since it may be what makes the state fit again.
Status check_storable(const ControlContext& context, std::span<const Command> commands) {
    const auto is_stored = []<class Kind>(const Kind& /*command*/) {
        return OneOf<Kind, command::CreateStream, command::CreateTable, command::CreateModel, command::CreateQueries,
                     command::EditTable, command::Nothing, command::Alter, command::Reprocess, command::Flush,
                     command::Checkpoint, command::Feed>;
    };
    if (std::ranges::none_of(commands, [&](const Command& command) { return std::visit(is_stored, command); }))
        return Ok{};
    const Status writable = context.host.probe_state();
    return writable ? writable : Error{"cannot_write", writable.error().message, "nothing has changed"};
}

}  // namespace

Json failure(const Error& error, std::string_view source) {
    const Diagnostic diagnostic = diagnose(error, source);
    Json body{{"code", diagnostic.code}, {"message", diagnostic.message}};
    if (diagnostic.line > 0)
        body.update({{"line", diagnostic.line}, {"column", diagnostic.column}, {"excerpt", diagnostic.excerpt}});
    return {{"ok", false}, {"error", body}};
}

Result<std::vector<Command>> bind_as(Role role, const Executor& executor, std::string_view script, Sender sender) {
    // The role is checked before binding, which reads files.
    if (role != Role::admin) {
        DECANT_LET(statements, ast::parse_script(script));
        for (const ast::Statement& statement : statements)
            if (!allows(role, statement))
                return Error{"forbidden",
                             fmt::format("a {} token does not allow {}", role_names.at(static_cast<size_t>(role)),
                                         statement.keywords),
                             "", statement.span};
    }
    return executor.bind(script, sender);
}

Json run_command(const ControlContext& context, const Command& command, std::string_view statement) {
    if (const Status storable = check_storable(context, {&command, 1}); !storable) return failure(storable.error());
    return make_durable(context, perform(context, command), statement);
}

Json run_script(const ControlContext& context, Role role, std::string_view script) {
    const auto commands = bind_as(role, context.runtime.executor, script, Sender::script);
    if (!commands) return failure(commands.error(), script);
    if (const Status storable = check_storable(context, *commands); !storable) return failure(storable.error());
    if (const Status written = write_ahead(context, *commands); !written) return failure(written.error());
    Json results = Json::array();
    Json failed;
    for (const Command& command : *commands) {
        // A CHECKPOINT after other statements is written again, to cover what they have done.
        const bool is_done =
            is_a<command::SaveModel>(command) || (is_a<command::Checkpoint>(command) && results.empty());
        results.push_back(is_done ? Json{{"ok", true}} : perform(context, command));
        if (results.back()["ok"] == false) failed = not_stored(results.back()["error"]["message"].get<std::string>());
    }
    return make_durable(context, failed.is_null() ? Json{{"ok", true}, {"results", results}} : failed, script);
}

}  // namespace decant
