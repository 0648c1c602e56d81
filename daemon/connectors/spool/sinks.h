// The sinks that a config names.
#pragma once

#include "daemon/connectors/spool/spooled_sink.h"
#include "daemon/reports/report.h"
#include "daemon/runtime/subscriptions.h"

namespace decant {

// Takes the rows for a sink that is not there.
class NoSink final : public Subscriber {
public:
    void write(const std::string& /*header*/, std::string_view /*lines*/, size_t /*rows*/) override {}
};

// Sinks that discard their rows, for a runtime that only checks statements.
ByName<Sink> stand_ins_for(const std::vector<SinkConfig>& configs);

class Sinks {
public:
    explicit Sinks(std::filesystem::path state) : state_(std::move(state)) {}

    // Call before `add`. Some sinks need the columns of their queries.
    void look_into(const Catalog& catalog) { catalog_ = &catalog; }
    // Adds the sinks that are new, without starting them, and gives the others their new settings.
    void add(const std::vector<SinkConfig>& configs);
    // Stops the other sinks, and drops their spools. No query may name them any more.
    void keep_only(const std::vector<SinkConfig>& configs);
    void start() const;
    void stop() const;
    // Logs the rows that will never be delivered.
    void report_losses(bool spools_are_kept) const;

    [[nodiscard]] ByName<Sink> for_runtime() const;
    [[nodiscard]] const ByName<std::shared_ptr<SpooledSink>>& all() const { return sinks_; }
    // The rows of SHOW SINKS.
    [[nodiscard]] Json report() const;

private:
    std::filesystem::path state_;
    const Catalog* catalog_ = nullptr;
    ByName<std::shared_ptr<SpooledSink>> sinks_;
};

}  // namespace decant
