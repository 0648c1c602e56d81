// The chunks of one sink that wait on the disk: a file for each.
#pragma once

#include "daemon/connectors/outlet.h"

namespace decant {

// Any thread may use it.
class SpoolFiles {
public:
    // With an empty folder nothing can be stored.
    SpoolFiles(std::filesystem::path folder, const std::string& sink);

    [[nodiscard]] bool exists() const { return !folder_.empty(); }
    // Where recovery keeps what it cuts off the sink's file.
    [[nodiscard]] std::filesystem::path copy_path() const { return folder_ / ("cut-" + tag_); }

    // Moves the chunk's lines to a file, without syncing it. After a failure they are still in memory.
    Status store(Chunk& chunk) const;
    [[nodiscard]] Status sync(const Chunk& chunk) const;
    Status load(Chunk& chunk) const;
    [[nodiscard]] bool has_any_before(uint64_t number) const;
    void remove_before(uint64_t number) const;

private:
    [[nodiscard]] std::filesystem::path path_of(const Chunk& chunk) const;

    std::filesystem::path folder_;
    std::string tag_;
};

}  // namespace decant
