// Merges what the config's scripts define with what clients have changed since. With a state folder it keeps the result
// across restarts, with requirements, tuned parameters and fits.
#pragma once

#include "daemon/runtime/runtime.h"
#include "daemon/state/kept_edits.h"
#include "daemon/state/state_folder.h"
#include "lang/statement.h"

namespace decant {

class CatalogStore {
public:
    Status open(const std::filesystem::path& folder);

    // At the start, and at a reload. `draft` is a runtime of its own that has just run the config's `scripts`.
    // `recovered` says that `live` came from a checkpoint. An object that cannot be restored is logged and kept.
    Status adopt(const std::vector<std::string>& scripts, Runtime& draft, Runtime& live, bool recovered);

    // Stores a client's script that the runtime has just applied. False if it only asked questions. After an
    // error the script is still in force, but may not survive a restart.
    Result<bool> keep(const Dataflow& dataflow, std::string_view script);
    // Writes the catalog to the state folder, with the parameters and fits as they are now.
    Status store(const Dataflow& dataflow);
    // As `store`, but also writes whatever the folder has lost.
    Status repair(const Dataflow& dataflow);
    // Fails if the folder takes no writes.
    [[nodiscard]] Status probe() const { return folder_ ? folder_->probe() : Ok{}; }

private:
    // What the config's scripts say about one object.
    struct ScriptedObject {
        std::string text;  // Its statements, in normal form. A change here discards what is stored of it.
        std::vector<std::string> alterations;  // The ALTERs since its last CREATE.
    };

    void read_scripts(const std::vector<std::string>& scripts);
    // Applies one statement to `objects_`. False if it changes nothing.
    bool record_statement(const Dataflow& dataflow, const ast::Statement& statement, std::string_view script);
    void record_tuning(const Dataflow& dataflow);
    void drop_redefined(Runtime& draft) const;
    void create_redefined(Runtime& draft);
    Status resume(Runtime& runtime, const std::string& name, bool is_fresh) const;

    std::optional<StateFolder> folder_;
    KeptObjects objects_;
    KeptEdits edits_;
    std::map<std::string, ScriptedObject> scripts_;
    std::map<std::string, std::string> files_;  // The content of each object's file, until the folder has a copy.
    std::set<std::string> unrestored_;          // Stored objects that could not be created, and so do not run.
};

}  // namespace decant
