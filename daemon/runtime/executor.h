// Checks statements against what is running, and makes the changes that they ask for.
#pragma once

#include <concepts>

#include "daemon/runtime/health_board.h"
#include "daemon/runtime/subscriptions.h"

namespace decant {

// Lets commands share a handler. Each must be listed, so that a new one does not compile until it has a handler.
template <class T, class... Listed>
concept OneOf = (std::same_as<T, Listed> || ...);

class Executor {
public:
    // What each command does to the dataflow.
    struct Handler {
        Executor& executor;
        const SavedObject* saved;  // The state that a new object goes on from, or null.

        void operator()(const command::CreateStream& create) const { executor.dataflow_.add_stream(create.stream); }
        void operator()(const command::CreateTable& create) const { executor.dataflow_.add_table(create.table); }
        void operator()(const command::EditTable& edit) const {
            executor.dataflow_.edit_table(edit.table, edit.change);
        }
        void operator()(const command::CreateModel& create) const { executor.dataflow_.add_model(create.model, saved); }
        void operator()(const command::CreateQueries& create) const;
        void operator()(const command::Alter& alter) const;
        void operator()(const command::Drop& drop) const;
        void operator()(const command::Flush& flush) const { executor.dataflow_.flush(flush.stream); }
        // Requests that leave the dataflow as it is. daemon/statements answers them.
        void operator()(
            const OneOf<command::Show, command::ShowTable, command::Explain, command::SaveModel, command::Checkpoint,
                        command::Nothing, command::Reprocess, command::Tail, command::Export, command::Backup,
                        command::Feed, command::Script, command::Tuner> auto& /*request*/) const {}
    };

    // The arguments must outlive the executor.
    Executor(Dataflow& dataflow, Subscriptions& subscriptions, HealthBoard& health)
        : dataflow_(dataflow), subscriptions_(subscriptions), health_(health) {}

    // Changes nothing.
    [[nodiscard]] Result<std::vector<Command>> bind(std::string_view script, Sender sender = Sender::script) const {
        return bind(script, sender, dataflow_.options().read_file);
    }
    // Takes the commands of the last `bind`, in order. It cannot fail.
    void apply(const Command& command, const SavedObject* saved = nullptr);
    // Binds a script, and applies all of it or none.
    Result<std::vector<Command>> execute(std::string_view script);
    // Creates an object, or replaces a query.
    Status define(const Definition& definition, const SavedObject* saved = nullptr);
    // Makes an edit that was stored.
    Status redo(const command::EditTable& edit);
    // Brings the dataflow to other definitions. An object starts afresh if it differs, or if one that it reads starts
    // afresh; the others are not disturbed, but a table gets the wanted rows. Gives the names of those that have
    // started afresh.
    Names reshape(const Catalog& wanted);

    Observers<ExecutorObserver> observers;

private:
    [[nodiscard]] Result<std::vector<Command>> bind(std::string_view script, Sender sender,
                                                    const FileReader& read_file) const;
    void drop_changed(const Catalog& wanted);

    Dataflow& dataflow_;
    Subscriptions& subscriptions_;
    HealthBoard& health_;
};

}  // namespace decant
