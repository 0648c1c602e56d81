// Where a sink's rows end up. It belongs to the sink's thread, and may block for a few seconds.
#pragma once

#include <memory>

#include "config/config.h"

namespace decant {

// Whole rows, and the header that belongs above them.
struct Chunk {
    uint64_t number = 0;
    uint64_t rows = 0;
    uint64_t bytes = 0;  // Of its lines.
    bool is_on_disk = false;
    std::string header{};
    std::string lines{};      // Empty while it is on the disk.
    uint64_t parts_done = 0;  // As its outlet counts them.
    uint64_t refused = 0;

    void persist(Archive& archive) { archive(number, rows, bytes, is_on_disk, header, lines, parts_done, refused); }
};

struct Delivery {
    uint64_t refused = 0;  // Rows, for good.
    uint64_t parts = 0;
    bool is_whole = true;  // Or the outlet gets the chunk again, with those parts done.
};

class Outlet {
public:
    Outlet() = default;
    Outlet(const Outlet&) = delete;
    Outlet& operator=(const Outlet&) = delete;
    virtual ~Outlet() = default;

    // After a failure it gets the same chunk again.
    virtual Result<Delivery> deliver(const Chunk& chunk) = 0;
    // Every few seconds while there is nothing to deliver.
    virtual void idle() {}
};

constexpr Duration outlet_patience = 10 * second;

std::unique_ptr<Outlet> make_outlet(const SinkConfig& config);
std::unique_ptr<Outlet> make_socket_outlet(const SinkConfig& config);
std::unique_ptr<Outlet> make_http_outlet(const SinkConfig& config);
std::unique_ptr<Outlet> make_mqtt_outlet(const SinkConfig& config);
std::unique_ptr<Outlet> make_kafka_outlet(const SinkConfig& config);

// Each with its line break. One of CSV may have more, in quotes.
std::vector<std::string_view> rows_of(const Chunk& chunk);

}  // namespace decant
