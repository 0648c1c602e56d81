// The Kafka topics that a config asks for. With none, it starts no thread.
#pragma once

#include "daemon/connectors/spool/sinks.h"
#include "daemon/control/statements.h"
#include "daemon/net/network.h"
#include "daemon/partition/sharing.h"

namespace decant {

// All must outlive the sources.
struct KafkaContext {
    Network& network;
    const ControlContext& control;
    Sharing& sharing;
    const Sinks& sinks;
};

class KafkaSource;

class KafkaSources {
public:
    explicit KafkaSources(const KafkaContext& context) : context_(context) {}

    // The others hand their partitions over, so the sinks must still be running.
    void keep_only(const std::vector<KafkaSourceConfig>& configs);
    void add(const std::vector<KafkaSourceConfig>& configs);
    void tick();
    // Takes in what has been fetched, for a short time at most.
    void catch_up();
    // For the daemon's own runtime.
    [[nodiscard]] bool readings_waiting() const;
    // Their rows of SHOW SOURCES.
    [[nodiscard]] Json report() const;

private:
    KafkaContext context_;
    std::vector<std::shared_ptr<KafkaSource>> sources_;
};

}  // namespace decant
