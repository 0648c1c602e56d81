// Tells the files that the daemon writes from those that a watch is meant to read, so that it never feeds on itself.
#pragma once

#include <map>
#include <set>

#include "daemon/connectors/file/followed_file.h"

namespace decant {

class OwnFiles {
public:
    using Identity = std::pair<uint64_t, uint64_t>;  // Device and inode.

    // The host must outlive it.
    explicit OwnFiles(SourceHost& host) : host_(host) {}

    // Takes up what the source offsets say of the files that sinks once wrote.
    void recall();
    // Notes the files that the sinks have begun. It leaves the dataflow alone.
    void note_starts();
    // Finds the files that are being written. Call it after the search for files, or one could be created in between.
    // What is new to remember is added to `changes`.
    void refresh(const WatchSpec& watch, SourceOffsets& changes);

    [[nodiscard]] bool is_being_written(Identity identity) const { return being_written_.contains(identity); }
    // A file that `has_been_input` is not taken for a copy, whatever it holds.
    [[nodiscard]] bool includes(const std::filesystem::path& path, Identity identity, bool has_been_input) const;

private:
    [[nodiscard]] bool is_chained(const WatchSpec& watch, const std::string& sink) const;

    SourceHost& host_;
    std::filesystem::path pattern_;
    std::filesystem::path state_;
    std::set<Identity> being_written_;
    std::vector<std::filesystem::path> sink_files_;  // With their links resolved, and without.
    std::map<FileStart, std::string> starts_;        // Each with its key among the source offsets, once it has one.
};

}  // namespace decant
