// Knows what is to run: what the config's scripts say, and what clients have said since. With a state folder it keeps
// that across restarts, with requirements, tuned parameters and fits.
#pragma once

#include "daemon/runtime/reshape.h"
#include "daemon/state/state_folder.h"
#include "lang/syntax.h"

namespace decant {

class CatalogStore {
public:
    Status open(const std::filesystem::path& folder);

    // At the start, and at a reload. `draft` is a runtime of its own that has just run the config's `scripts`.
    // `recovered` says that `live` came from a checkpoint. What cannot be brought back is logged, and stays kept.
    Status adopt(const std::vector<std::string>& scripts, Runtime& draft, Runtime& live, bool recovered);

    // A client's, which the runtime has just applied. It is on the disk when this returns. False if it changed nothing.
    Result<bool> keep(const Runtime& runtime, std::string_view script);
    // With the parameters and fits as they are now.
    Status store(const Runtime& runtime);

private:
    // What the scripts say of one object.
    struct Scripted {
        std::string text;
        std::vector<std::string> alterations;
    };

    void read_scripts(const std::vector<std::string>& scripts);
    // False if it changes nothing.
    bool note(const Runtime& runtime, const Syntax& statement, std::string_view script);
    void note_tuning(const Runtime& runtime);
    void drop_redefined(Runtime& draft) const;
    void create_redefined(Runtime& draft);
    Status resume(Runtime& runtime, const std::string& name, bool is_fresh) const;

    std::optional<StateFolder> folder_;
    KeptObjects objects_;
    std::map<std::string, Scripted> scripts_;
    std::map<std::string, std::string> files_;  // What each object read, until the folder has a copy.
    std::set<std::string> dormant_;             // Kept, and not running.
};

}  // namespace decant
