// Rows to a Kafka topic, a message for each.
#include "daemon/connectors/outlet.h"

#include "daemon/connectors/kafka/writer.h"

namespace decant {
namespace {

class KafkaOutlet final : public Outlet {
public:
    explicit KafkaOutlet(const SinkConfig& config) : writer_(config.remote, config.kafka_topic) {}

    Result<Delivery> deliver(const Chunk& chunk) override {
        constexpr size_t most_messages = 20'000;
        const std::vector<std::string_view> parts = split(chunk.lines, '\0');
        const size_t count = parts.size() / 2;
        // Rows that were spooled for another kind of sink have no key.
        if (chunk.parts_done >= count) return Delivery{chunk.rows - std::min(chunk.rows, count)};
        const size_t end = std::min(count, chunk.parts_done + most_messages);
        std::vector<KafkaWriter::Message> messages;
        for (size_t i = chunk.parts_done; i < end; ++i) messages.push_back({parts[(2 * i) + 1], parts[(2 * i) + 2]});
        DECANT_LET(refused, writer_.send(messages, outlet_patience / 2));
        return Delivery{refused, messages.size(), end == count};
    }

    void idle() override { writer_.idle(); }

private:
    KafkaWriter writer_;
};

}  // namespace

std::unique_ptr<Outlet> make_kafka_outlet(const SinkConfig& config) {
    return std::make_unique<KafkaOutlet>(config);
}

}  // namespace decant
