// The daemon: a runtime, with its sockets and sinks.
#pragma once

#include <memory>

#include "config/config.h"
#include "daemon/connect/file_sink.h"
#include "daemon/connect/network.h"
#include "daemon/control/control_session.h"
#include "daemon/state/keeper.h"

namespace decant {

Time time_of_day();

class Daemon {
public:
    explicit Daemon(Config config);

    // Nothing is read before `serve`.
    Status listen();
    // Until SIGTERM or SIGINT. Then it reads what has arrived, closes every window, and sends what is queued.
    void serve();

    Runtime& runtime() { return runtime_; }
    Keeper& keeper() { return keeper_; }
    Network& network() { return network_; }
    [[nodiscard]] const Address& control_address() const { return control_port_->address; }

private:
    void store_state();
    [[nodiscard]] Json show_sources() const;
    [[nodiscard]] Json show_sinks() const;

    Config config_;
    ByName<std::shared_ptr<FileSink>> sinks_;
    FittingThread fitting_thread_;
    TuningThread tuning_thread_;
    Keeper keeper_;
    std::string state_fault_;
    Runtime runtime_;
    ControlContext control_;
    Network network_;
    const Network::Port* control_port_ = nullptr;
    std::vector<const Network::Port*> source_ports_;
};

}  // namespace decant
