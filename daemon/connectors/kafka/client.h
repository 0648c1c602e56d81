// librdkafka's handles. Each starts threads of its own.
#pragma once

#include <chrono>
#include <librdkafka/rdkafka.h>
#include <map>
#include <memory>
#include <mutex>

#include "config/config.h"

namespace decant {

using KafkaClock = std::chrono::steady_clock;
using KafkaSettings = std::map<std::string, std::string>;
using Offsets = std::map<int32_t, int64_t>;  // By partition.
using Leaders = std::vector<int32_t>;        // The broker of each partition.

constexpr int32_t no_leader = -1;
constexpr int kafka_patience_ms = 3'000;

struct KafkaDeleter {
    void operator()(rd_kafka_t* handle) const { rd_kafka_destroy(handle); }
    void operator()(rd_kafka_conf_t* settings) const { rd_kafka_conf_destroy(settings); }
    void operator()(rd_kafka_topic_t* topic) const { rd_kafka_topic_destroy(topic); }
    void operator()(rd_kafka_queue_t* queue) const { rd_kafka_queue_destroy(queue); }
    void operator()(rd_kafka_event_t* event) const { rd_kafka_event_destroy(event); }
    void operator()(rd_kafka_message_t* message) const { rd_kafka_message_destroy(message); }
    void operator()(rd_kafka_NewTopic_t* topic) const { rd_kafka_NewTopic_destroy(topic); }
    void operator()(const rd_kafka_metadata_t* metadata) const { rd_kafka_metadata_destroy(metadata); }
    void operator()(rd_kafka_topic_partition_list_t* list) const { rd_kafka_topic_partition_list_destroy(list); }
};
template <class T>
using Kafka = std::unique_ptr<T, KafkaDeleter>;

// For one topic. Calls that ask a broker block for a few seconds at most.
class KafkaClient {
public:
    struct Hooks {
        std::function<void(rd_kafka_resp_err_t outcome, void* note)> on_delivery{};
        std::function<void(bool is_assigned, const std::vector<int32_t>& partitions)> on_rebalance{};
    };

    // The hooks run inside the calls that poll.
    static Result<std::unique_ptr<KafkaClient>> make(rd_kafka_type_t type, const Remote& brokers,
                                                     const std::string& topic, const KafkaSettings& settings,
                                                     Hooks hooks);
    static Result<std::unique_ptr<KafkaClient>> make_reader(const Remote& brokers, const std::string& topic);

    // The code is `no_topic` if there is none, and `no_leader` while it is being made.
    Result<Leaders> find_leaders();
    // The offset that the next message of each partition will have.
    Result<Offsets> find_ends(const std::vector<int32_t>& partitions, int patience_ms);
    // It is no failure if the topic exists.
    Status create_compacted_topic(int32_t partitions);
    // The error for a code, with what the library has said of its connections, which tells more than a timeout does.
    Error explain(rd_kafka_resp_err_t code);

    [[nodiscard]] rd_kafka_t* handle() const { return handle_.get(); }
    [[nodiscard]] rd_kafka_topic_t* topic() const { return topic_.get(); }
    [[nodiscard]] const std::string& topic_name() const { return topic_name_; }

private:
    void set_callbacks(rd_kafka_conf_t* settings);
    // The code is `bad_setting` if the brokers may have objected to one.
    Status create_topic(int32_t partitions, const KafkaSettings& settings);

    std::string topic_name_;
    bool uses_scram_ = false;
    Hooks hooks_;
    std::mutex mutex_;
    std::string last_error_;
    KafkaClock::time_point last_error_at_;
    Kafka<rd_kafka_t> handle_;
    Kafka<rd_kafka_topic_t> topic_;
};

}  // namespace decant
