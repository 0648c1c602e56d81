// The files that a daemon keeps across restarts. See docs/internals/stored-formats.md.
#pragma once

#include <map>

#include "daemon/io/descriptor.h"
#include "engine/base/text.h"
#include "engine/data/table.h"
#include "engine/state/archive.h"

namespace decant {

// What clients have done to a table's rows.
struct ClientEdits {
    std::vector<std::string> columns{};  // Those of its rows.
    TableChange change{};

    void persist(Archive& archive) { archive(1, columns, 2, change); }
};

// A stream, a table, a query or a model.
struct KeptObject {
    std::string statement;                         // Empty if it has been dropped.
    std::string script;                            // What the config's scripts said of it at the last start.
    bool is_redefined = false;                     // A client has created or dropped it since that start.
    std::string file{};                            // The copy of what its statement read.
    std::map<std::string, std::string> clauses{};  // The clauses of its ALTERs, by keyword.
    std::vector<double> parameters{};
    std::vector<uint8_t> pinned{};
    bool is_paused = false;
    std::string fits{};  // As SAVE MODEL writes them.
    ClientEdits edits{};

    void persist(Archive& archive) {
        archive(1, statement, 2, script, 3, is_redefined, 4, file, 5, clauses, 6, parameters, 7, pinned, 8, is_paused,
                9, fits, 10, edits);
    }
};

// By their names, in small letters.
using KeptObjects = std::map<std::string, KeptObject>;

Result<KeptObjects> decode_catalog(std::string_view bytes);

class StateFolder {
public:
    // Fails if another daemon has it. It makes the folder and its files private.
    static Result<StateFolder> open(const std::filesystem::path& path);

    // Falls back to the catalog before the last, with a warning.
    Result<KeptObjects> load();
    // Does nothing if nothing has changed.
    Status store(KeptObjects& objects);
    // Writes the spare catalog anew, which shows that the folder takes writes.
    [[nodiscard]] Status probe() const;
    // Takes a folder that has been emptied or replaced since it was opened. One that is gone is not made again, since
    // its disk may have been unmounted.
    Status reclaim();

    // Gives the copy's name.
    [[nodiscard]] Result<std::string> keep_copy(std::string_view content) const;
    [[nodiscard]] bool has_copy(const std::string& name) const;
    [[nodiscard]] Result<std::string> read_copy(const std::string& name) const;

private:
    StateFolder(std::filesystem::path path, Descriptor lock) : path_(std::move(path)), lock_(std::move(lock)) {}
    Result<KeptObjects> load(const char* name);
    [[nodiscard]] Status check_lock() const;
    void remove_leftovers(const KeptObjects& objects) const;

    std::filesystem::path path_;
    Descriptor lock_;
    std::string stored_;
    bool is_sound_ = true;  // The newest catalog file holds `stored_`.
};

}  // namespace decant
