// Rows to an MQTT broker, a message for each.
#include "daemon/connectors/outlet.h"

#include <chrono>

#include "daemon/connectors/mqtt/client.h"

namespace decant {
namespace {

class MqttOutlet final : public Outlet {
public:
    explicit MqttOutlet(SinkConfig config) : config_(std::move(config)) {}

    Result<Delivery> deliver(const Chunk& chunk) override {
        constexpr size_t most_messages = 200;
        constexpr int most_tries = 3;
        idle();
        if (!client_) {
            DECANT_LET(client, MqttClient::connect(config_.remote, "", [] { return true; }));
            client_ = std::move(client);
        }
        const std::vector<std::string_view> parts = split(chunk.lines, '\0');
        const size_t messages = parts.size() / 2;
        // Rows that were spooled for another kind of sink have no topic.
        if (chunk.parts_done >= messages) return Delivery{chunk.rows - std::min(chunk.rows, messages)};
        Delivery delivery{.parts = std::min(careful_for_ > 0 ? 1 : most_messages, messages - chunk.parts_done)};
        delivery.is_whole = chunk.parts_done + delivery.parts == messages;
        for (size_t i = chunk.parts_done; i < chunk.parts_done + delivery.parts; ++i)
            if (!client_->publish(std::string(parts[(2 * i) + 1]), parts[(2 * i) + 2], config_.qos, config_.retain))
                ++delivery.refused;
        if (const Status confirmed = await_confirmation(); !confirmed) {
            client_.reset();
            // A broker refuses a message by hanging up, so they go one by one until it is known which.
            careful_for_ = std::max(careful_for_, delivery.parts);
            if (delivery.parts > 1 || confirmed.error().code == "silent" || ++tries_ < most_tries)
                return confirmed.error();
            delivery.refused = 1;
        }
        tries_ = 0;
        careful_for_ -= std::min<size_t>(careful_for_, 1);
        return delivery;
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
                return Error{"silent", "it does not answer"};
        }
        return Ok{};
    }

    SinkConfig config_;
    std::unique_ptr<MqttClient> client_;
    size_t careful_for_ = 0;
    int tries_ = 0;
};

}  // namespace

std::unique_ptr<Outlet> make_mqtt_outlet(const SinkConfig& config) {
    return std::make_unique<MqttOutlet>(config);
}

}  // namespace decant
