// Keeps a runtime's definitions, requirements, tuned parameters and fits in the state folder, and brings them back.
#pragma once

#include "daemon/connect/files.h"
#include "daemon/runtime/runtime.h"
#include "daemon/state/state_folder.h"
#include "lang/syntax.h"

namespace decant {

class Keeper {
public:
    // `files` reads what statements name.
    explicit Keeper(TableReader files) : files_(std::move(files)) {}

    // Until this, it keeps nothing.
    Status open(const std::filesystem::path& folder);
    // For the runtime.
    [[nodiscard]] Result<std::string> read_file(const std::string& path) const;

    // One of the config's, which the runtime has just applied.
    void note_start_script(std::string_view script);
    // After those. What cannot be brought back is logged, and stays in the folder.
    Status restore(Runtime& runtime);
    // A client's, which the runtime has just applied. It is on the disk when this returns.
    Status keep(const Runtime& runtime, std::string_view script);
    // With the parameters and fits as they are now.
    Status store(const Runtime& runtime);

private:
    // False if it changes nothing.
    Result<bool> note(const Syntax& statement, std::string_view script);
    void drop_redefined(Runtime& runtime) const;
    Status create(Runtime& runtime, const std::string& name, const KeptObject& object);
    static Status resume(Runtime& runtime, const std::string& name, const KeptObject& object);

    TableReader files_;
    std::optional<StateFolder> folder_;
    KeptObjects objects_;
    std::map<std::string, std::string> scripts_;  // What those of this start say, by object.
    std::set<std::string> dormant_;               // Kept, and not running.
    std::optional<std::string> served_;           // What any file has in it, while an object is restored.
};

}  // namespace decant
