// Where a sink's rows end up. It belongs to the sink's thread, and may block for a few seconds.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>

#include "config/config.h"
#include "daemon/connectors/file_start.h"

namespace decant {

// Whole rows, and the header that belongs above them.
struct Chunk {
    uint64_t number = 0;
    uint64_t rows = 0;
    uint64_t bytes = 0;  // The size of its lines, wherever they are.
    bool is_on_disk = false;
    std::string header{};
    std::string lines{};      // Empty while it is on the disk.
    uint64_t parts_done = 0;  // How much of it has been delivered, in the unit that its outlet counts by.
    uint64_t refused = 0;     // Rows among those parts that the destination has refused, and that are not counted yet.
    uint64_t counted = 0;     // Rows that count as written or lost already.
    std::set<uint64_t> done_ahead{};  // Later parts that have been delivered before their turn.

    void persist(Archive& archive) {
        archive(1, number, 2, rows, 3, bytes, 4, is_on_disk, 5, header, 6, lines, 7, parts_done, 8, refused, 9, counted,
                10, done_ahead);
    }
};

// What one call of `deliver` has done.
struct Receipt {
    uint64_t refused = 0;  // Rows that the destination will never take.
    uint64_t parts = 0;
    bool is_whole = true;   // If not, the outlet gets the chunk again, with `parts` more of it done.
    uint64_t rows = 0;      // Those in the parts, if the outlet knows. They then count at once.
    uint64_t withheld = 0;  // Changed rows in the parts, beside `rows`, that the destination would have counted twice.
    // The number of a chunk and the first of the parts, if they are not the next ones.
    std::optional<std::pair<uint64_t, uint64_t>> ahead{};
    std::vector<uint64_t> scattered{};  // With `ahead`: the parts, if they do not follow each other.
    std::string obstacle{};             // Why other rows still wait, if any do.
    std::string refusal{};              // Why rows were `refused`, if the outlet knows.
    uint64_t overwritten = 0;           // First rows that took the place of a row with their time and keys.
};

// The chunks that wait for a sink. Their numbers follow each other.
class Backlog {
public:
    virtual ~Backlog() = default;

    [[nodiscard]] virtual uint64_t last_number() const = 0;
    // It has no lines if they cannot be read.
    [[nodiscard]] virtual Chunk copy_of(uint64_t number) const = 0;
};

class Outlet {
public:
    virtual ~Outlet() = default;

    // After a failure it gets the same chunk again.
    virtual Result<Receipt> deliver(const Chunk& chunk) = 0;
    // Is called at the start, and every few seconds while there is nothing to deliver.
    virtual void idle() {}
    // Is called before any delivery. The backlog may be used during one.
    virtual void look_into(const Backlog& /*backlog*/) {}
    // The last few files that it has begun. Any thread may ask.
    [[nodiscard]] virtual std::vector<FileStart> file_starts() const { return {}; }
    // What it knows of its destination, and must know after a restart. It may be saved during a delivery.
    virtual void persist(Archive& /*archive*/) {}
};

// An outlet gives up on a destination that has done nothing for so long.
constexpr Duration outlet_patience = 10 * second;

// One item of `sinks` in the config.
struct SinkConfig {
    std::string name;
    std::filesystem::path file{};  // Set for a sink whose file is cut back after a crash, so that no row comes twice.
    std::string address{};         // Of any other sink, for messages. It holds no secret.
    Remote remote{};
    EncodeOptions encode{};
    bool is_keyed = false;    // In place of its topic, each message has the keys of its query.
    bool has_shapes = false;  // Each header describes the sink's queries: see spool/query_shapes.h.
    size_t spool_bytes = 0;
    std::string own_settings{};  // Those of its connector, as text: a reload makes a new outlet if they differ.
    std::function<std::unique_ptr<Outlet>(const SinkConfig& config)> make_outlet{};

    // For the log. Without their paths, two webhooks may have the same address.
    [[nodiscard]] std::string place() const {
        if (!file.empty()) return file.string();
        return remote.scheme.has_path ? address + " (the sink " + name + ")" : address;
    }
    bool operator==(const SinkConfig& other) const {
        const auto parts = [](const SinkConfig& its) {
            return std::tie(its.name, its.file, its.address, its.remote, its.encode, its.spool_bytes, its.own_settings);
        };
        return parts(*this) == parts(other);
    }
};

// The chunk's rows, each with its line break. A row may have more line breaks, in quotes.
std::vector<std::string_view> rows_of(const Chunk& chunk);

}  // namespace decant
