// The sources that are running. A reload changes them all together, or not at all.
#pragma once

#include "daemon/connectors/registry.h"

namespace decant {

class SourceSet {
public:
    // The host must outlive it.
    explicit SourceSet(SourceHost& host) : host_(host) { host.sinks.look_into(host.dataflow.catalog()); }

    // A start or a reload takes these three steps. Only the first can fail, and then nothing has changed.
    Status open(const DaemonConfig& config);
    // Before the definitions change.
    void stop_dropped();
    // After the definitions have changed.
    void start_added();

    void tick() const;
    void catch_up() const;
    [[nodiscard]] bool has_backlog() const;
    // At the shutdown.
    void stop();
    // The rows of SHOW SOURCES.
    [[nodiscard]] Json report() const;

private:
    struct Entry {
        std::shared_ptr<const SourceSpec> spec;
        std::shared_ptr<Source> source;
        uint64_t serial = 0;  // Orders the sources of one connector.
        bool is_started = false;
    };

    // Adds to `wanted`, and takes from `unwanted` the sources that stay.
    Status match(const DaemonConfig& config, std::vector<Entry>& wanted, std::vector<Entry>& unwanted);

    SourceHost& host_;
    std::vector<Entry> running_;
    std::vector<Entry> dropped_;
    uint64_t serials_ = 0;
};

}  // namespace decant
