// A subscription to an MQTT broker. It has a thread, which keeps its connection up.
#pragma once

#include "daemon/connectors/source.h"

namespace decant {

struct MqttSourceSpec final : SourceSpec {
    Status load() override;
    [[nodiscard]] Result<std::shared_ptr<Source>> open(SourceHost& host) const override;
    [[nodiscard]] bool is_like(const SourceSpec& running) const override;

    Remote broker;
    std::string topic;
    int qos = 1;
    std::string client_id;  // Empty: one is made up.
    bool is_sparkplug = false;
    bool asks_for_births = true;
    bool shares_client_id = false;  // An earlier source has it too, at another broker.
};

}  // namespace decant
