// Rows to an MQTT broker, a message for each.
#include "daemon/sink/outlet.h"

#include <chrono>

#include "daemon/mqtt/client.h"

namespace decant {
namespace {

class MqttOutlet final : public Outlet {
public:
    explicit MqttOutlet(SinkConfig config) : config_(std::move(config)) {}

    Result<uint64_t> deliver(const Chunk& chunk) override {
        idle();
        if (!client_) {
            DECANT_LET(client, MqttClient::connect(config_.remote, "", [] { return true; }));
            client_ = std::move(client);
        }
        const std::vector<std::string_view> parts = split(chunk.lines, '\0');
        uint64_t published = 0;
        for (size_t i = 1; i + 1 < parts.size(); i += 2)
            published += client_->publish(std::string(parts[i]), parts[i + 1], config_.qos, config_.retain) ? 1U : 0U;
        if (const Status confirmed = await_confirmation(); !confirmed) {
            client_.reset();
            return confirmed.error();
        }
        return chunk.rows - std::min(chunk.rows, published);
    }

    void idle() override {
        if (client_ && !client_->exchange(0)) client_.reset();
    }

private:
    Status await_confirmation() {
        using Clock = std::chrono::steady_clock;
        for (Clock::time_point moved = Clock::now(); client_->unconfirmed() > 0;) {
            const size_t before = client_->unconfirmed();
            DECANT_TRY(client_->exchange(100 * millisecond));
            if (client_->unconfirmed() < before) moved = Clock::now();
            if (Clock::now() - moved > std::chrono::nanoseconds(outlet_patience))
                return Error{"mqtt", "it does not answer"};
        }
        return Ok{};
    }

    SinkConfig config_;
    std::unique_ptr<MqttClient> client_;
};

}  // namespace

std::unique_ptr<Outlet> make_mqtt_outlet(const SinkConfig& config) {
    return std::make_unique<MqttOutlet>(config);
}

}  // namespace decant
