// The settings of a Kafka source.
#pragma once

#include "daemon/connectors/source.h"

namespace decant {

struct KafkaSourceSpec final : SourceSpec {
    [[nodiscard]] Result<std::shared_ptr<Source>> open(SourceHost& host) const override;
    [[nodiscard]] bool is_like(const SourceSpec& running) const override;
    // Where the group keeps its snapshots.
    [[nodiscard]] std::string state_topic() const { return "decant." + group + '.' + topic; }

    Remote brokers;
    std::string topic;
    std::string group;  // Empty: it reads every partition itself.
    Duration session = 10 * second;
};

}  // namespace decant
