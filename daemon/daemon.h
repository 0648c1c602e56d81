// The daemon: a runtime, with its sockets, its sinks and its state folder.
#pragma once

#include "daemon/connectors/file/watches.h"
#include "daemon/connectors/kafka/sources.h"
#include "daemon/connectors/mqtt/sources.h"
#include "daemon/listeners.h"
#include "daemon/setup.h"
#include "daemon/state/catalog_store.h"
#include "daemon/state/checkpointer.h"

namespace decant {

Time time_of_day();

class Daemon final : private ControlHost {
public:
    explicit Daemon(const Config& config);

    // Listens, and recovers. Nothing is read before `serve`.
    Status start(Setup setup);
    // Whole or not at all.
    Status reload(Setup setup);
    // Until SIGTERM or SIGINT. Then it reads what has arrived, keeps or closes every window, and sends what is queued.
    void serve();

    Runtime& runtime() { return runtime_; }
    Network& network() { return network_; }
    [[nodiscard]] const Address& control_address() const { return listeners_.control_address(); }
    [[nodiscard]] std::optional<Address> http_address() const { return listeners_.http_address(); }

private:
    RuntimeOptions runtime_options();
    void adopt(Setup& setup, bool recovered);
    void note_state(const Status& stored);

    Status keep(std::string_view script) override;
    Status checkpoint() override;
    void when_durable(std::function<void()> then) override;
    void catch_up() override;
    [[nodiscard]] std::vector<const Dataflow*> parts_with(const std::string& name) const override {
        return sharing_.parts_with(name);
    }
    [[nodiscard]] Json source_rows() const override;
    [[nodiscard]] Json sink_rows() const override { return sinks_.report(); }
    [[nodiscard]] Json durability() const override;

    Config config_;
    Sinks sinks_;
    FittingThread fitting_thread_;
    TuningThread tuning_thread_;
    CatalogStore catalog_store_;
    std::string state_fault_;
    Time replayed_wall_ = min_time;
    Runtime runtime_;
    Sharing sharing_{runtime_};
    std::unique_ptr<Checkpointer> checkpointer_;
    ControlContext control_{runtime_, sharing_, *this};
    Network network_;
    Listeners listeners_;
    MqttSources brokers_;
    KafkaSources topics_;
    Watches watches_;
};

}  // namespace decant
