// The MQTT subscriptions that a config asks for. Each has a thread, which keeps its connection up.
#pragma once

#include "daemon/control/statements.h"
#include "daemon/net/network.h"

namespace decant {

class MqttSource;

class MqttSources {
public:
    // Both must outlive it.
    MqttSources(Network& network, const ControlContext& context) : network_(network), context_(context) {}

    // Those that stay as they are keep their connection. `identity` tells this daemon from others, across restarts.
    void follow(const Config& config, const std::string& identity);
    void close();
    [[nodiscard]] bool readings_waiting() const;
    // Their rows of SHOW SOURCES.
    [[nodiscard]] Json report() const;

private:
    Network& network_;
    const ControlContext& context_;
    std::vector<std::shared_ptr<MqttSource>> sources_;
};

}  // namespace decant
