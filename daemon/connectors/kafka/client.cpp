#include "daemon/connectors/kafka/client.h"

#include <fmt/format.h>
#include <span>

#include "daemon/connectors/kafka/limits.h"

namespace decant {
namespace {

using ErrorText = std::array<char, 512>;

KafkaSettings settings_to_reach(const Remote& brokers) {
    std::string servers = brokers.text();
    servers.erase(0, servers.find("://") + 3);
    const std::string transport = brokers.tls.is_on ? "ssl" : "plaintext";
    KafkaSettings settings{{"bootstrap.servers", servers},
                           {"client.id", "decant"},
                           {"security.protocol", brokers.username.empty() ? transport : "sasl_" + transport},
                           {"socket.keepalive.enable", "true"},
                           {"socket.nagle.disable", "true"},
                           {"reconnect.backoff.max.ms", "1000"}};
    if (brokers.tls.is_on) settings["ssl.endpoint.identification.algorithm"] = "https";
    if (!brokers.tls.ca.empty()) settings["ssl.ca.location"] = brokers.tls.ca;
    if (!brokers.tls.cert.empty())
        settings.insert({{"ssl.certificate.location", brokers.tls.cert}, {"ssl.key.location", brokers.tls.key}});
    std::string mechanism = brokers.sasl;
    for (char& c : mechanism) c = static_cast<char>(std::toupper(c));
    if (!brokers.username.empty())
        settings.insert(
            {{"sasl.mechanism", mechanism}, {"sasl.username", brokers.username}, {"sasl.password", brokers.password}});
    return settings;
}

// Older versions repeat their nonce in SCRAM's last message, which Kafka 4 takes for a wrong password.
std::string scram_advice() {
    constexpr int fixed_in = 0x02060100;
    if (rd_kafka_version() >= fixed_in) return {};
    return fmt::format(
        "; librdkafka {} cannot log in to Kafka 4 by SCRAM, even with the right password: use a Decant that has "
        "librdkafka 2.6.1 or later, such as the Docker image, or sasl: plain over TLS",
        rd_kafka_version_str());
}

}  // namespace

Result<std::unique_ptr<KafkaClient>> KafkaClient::make(rd_kafka_type_t type, const Remote& brokers,
                                                       const std::string& topic, const KafkaSettings& settings,
                                                       Hooks hooks) {
    auto client = std::make_unique<KafkaClient>();
    client->topic_name_ = topic;
    client->uses_scram_ = brokers.sasl.starts_with("scram");
    client->hooks_ = std::move(hooks);
    ErrorText why{};
    Kafka<rd_kafka_conf_t> all(rd_kafka_conf_new());
    for (const KafkaSettings& some : {settings_to_reach(brokers), settings})
        for (const auto& [name, value] : some)
            if (rd_kafka_conf_set(all.get(), name.c_str(), value.c_str(), why.data(), why.size()) != RD_KAFKA_CONF_OK)
                return Error{"kafka", why.data()};
    client->set_callbacks(all.get());
    client->handle_.reset(rd_kafka_new(type, all.get(), why.data(), why.size()));
    if (!client->handle_) return Error{"kafka", why.data()};
    std::ignore = all.release();  // The handle has taken it.
    client->topic_.reset(rd_kafka_topic_new(client->handle(), topic.c_str(), nullptr));
    if (!client->topic_) return client->explain(rd_kafka_last_error());
    return client;
}

Result<std::unique_ptr<KafkaClient>> KafkaClient::make_reader(const Remote& brokers, const std::string& topic) {
    return make(RD_KAFKA_CONSUMER, brokers, topic,
                {{"enable.partition.eof", "true"},
                 {"auto.offset.reset", "error"},
                 {"enable.auto.commit", "false"},
                 {"enable.auto.offset.store", "false"},
                 {"check.crcs", "true"},
                 {"fetch.wait.max.ms", "100"},
                 {"queued.max.messages.kbytes", std::to_string(kafka_limits::fetched_bytes / 1'024)}},
                {});
}

void KafkaClient::set_callbacks(rd_kafka_conf_t* settings) {
    rd_kafka_conf_set_opaque(settings, this);
    rd_kafka_conf_set_log_cb(settings, nullptr);
    rd_kafka_conf_set_error_cb(settings, [](rd_kafka_t*, int code, const char* reason, void* self) {
        if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) return;
        auto& client = *static_cast<KafkaClient*>(self);
        const std::string_view text = reason;
        const std::scoped_lock lock(client.mutex_);
        client.last_error_ = text.substr(0, text.find(" (after "));
        if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION && client.uses_scram_) client.last_error_ += scram_advice();
        client.last_error_at_ = KafkaClock::now();
    });
    if (hooks_.on_delivery)
        rd_kafka_conf_set_dr_msg_cb(settings, [](rd_kafka_t*, const rd_kafka_message_t* message, void* self) {
            static_cast<KafkaClient*>(self)->hooks_.on_delivery(message->err, message->_private);
        });
    if (!hooks_.on_rebalance) return;
    rd_kafka_conf_set_rebalance_cb(
        settings, [](rd_kafka_t* handle, rd_kafka_resp_err_t event, rd_kafka_topic_partition_list_t* list, void* self) {
            const bool is_assigned = event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
            std::vector<int32_t> partitions;
            for (int i = 0; list != nullptr && i < list->cnt; ++i) partitions.push_back(list->elems[i].partition);
            static_cast<KafkaClient*>(self)->hooks_.on_rebalance(is_assigned, partitions);
            // This handle fetches nothing, so a reader that has to wait never keeps it from answering the group.
            const Kafka<rd_kafka_topic_partition_list_t> none(rd_kafka_topic_partition_list_new(0));
            rd_kafka_assign(handle, is_assigned ? none.get() : nullptr);
        });
}

Error KafkaClient::explain(rd_kafka_resp_err_t code) {
    if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART || code == RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC)
        return {"no_topic", "there is no topic " + topic_name_};
    const bool is_local = code < RD_KAFKA_RESP_ERR__END;
    const bool lacks_leader = code == RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
    if (!is_local)
        return {lacks_leader ? "no_leader" : "kafka", fmt::format("{}: {}", topic_name_, rd_kafka_err2str(code))};
    rd_kafka_poll(handle(), 0);
    const std::scoped_lock lock(mutex_);
    const bool is_recent = !last_error_.empty() && KafkaClock::now() - last_error_at_ < std::chrono::minutes(1);
    return {"kafka", is_recent ? last_error_ : rd_kafka_err2str(code)};
}

Result<Leaders> KafkaClient::find_leaders() {
    const rd_kafka_metadata_t* answer = nullptr;
    if (const auto code = rd_kafka_metadata(handle(), 0, topic(), &answer, kafka_patience_ms)) return explain(code);
    const Kafka<const rd_kafka_metadata_t> metadata(answer);
    if (metadata->topic_cnt == 0) return explain(RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC);
    if (const auto code = metadata->topics->err) return explain(code);
    Leaders leaders(static_cast<size_t>(metadata->topics->partition_cnt), no_leader);
    if (leaders.empty()) return explain(RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE);
    for (const rd_kafka_metadata_partition_t& partition : std::span(metadata->topics->partitions, leaders.size()))
        if (const auto id = static_cast<size_t>(partition.id); id < leaders.size()) leaders[id] = partition.leader;
    return leaders;
}

Result<Offsets> KafkaClient::find_ends(const std::vector<int32_t>& partitions, int patience_ms) {
    const Kafka<rd_kafka_topic_partition_list_t> list(rd_kafka_topic_partition_list_new(0));
    for (const int32_t partition : partitions)
        rd_kafka_topic_partition_list_add(list.get(), topic_name_.c_str(), partition)->offset = RD_KAFKA_OFFSET_END;
    if (const auto code = rd_kafka_offsets_for_times(handle(), list.get(), patience_ms)) return explain(code);
    Offsets ends;
    for (int i = 0; i < list->cnt; ++i) {
        const rd_kafka_topic_partition_t& found = list->elems[i];
        if (found.err != RD_KAFKA_RESP_ERR_NO_ERROR) return explain(found.err);
        if (found.offset < 0) return explain(RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE);
        ends[found.partition] = found.offset;
    }
    return ends;
}

// A hosted Kafka has rules of its own for the settings, and only the first is needed.
Status KafkaClient::create_compacted_topic(int32_t partitions) {
    // The newest segment is never compacted, and a new owner reads all of it. Confluent Cloud allows no smaller one.
    KafkaSettings settings{
        {"cleanup.policy", "compact"}, {"delete.retention.ms", "3600000"}, {"segment.bytes", "52428800"}};
    while (true) {
        Status created = create_topic(partitions, settings);
        if (created || created.error().code != "bad_setting" || settings.size() == 1) return created;
        settings.erase(std::prev(settings.end()));
    }
}

Status KafkaClient::create_topic(int32_t partitions, const KafkaSettings& settings) {
    constexpr int default_replicas = -1;
    ErrorText why{};
    const Kafka<rd_kafka_NewTopic_t> new_topic(
        rd_kafka_NewTopic_new(topic_name_.c_str(), partitions, default_replicas, why.data(), why.size()));
    if (!new_topic) return Error{"kafka", why.data()};
    for (const auto& [name, value] : settings)
        rd_kafka_NewTopic_set_config(new_topic.get(), name.c_str(), value.c_str());
    const Kafka<rd_kafka_queue_t> replies(rd_kafka_queue_new(handle()));
    rd_kafka_NewTopic_t* new_topics = new_topic.get();
    rd_kafka_CreateTopics(handle(), &new_topics, 1, nullptr, replies.get());
    const Kafka<rd_kafka_event_t> reply(rd_kafka_queue_poll(replies.get(), kafka_patience_ms));
    rd_kafka_resp_err_t code = reply ? rd_kafka_event_error(reply.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT;
    const char* words = nullptr;
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
        size_t count = 0;
        const auto* const* results =
            rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(reply.get()), &count);
        if (count > 0) code = rd_kafka_topic_result_error(*results);
        if (count > 0) words = rd_kafka_topic_result_error_string(*results);
    }
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR || code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) return Ok{};
    const bool may_be_setting = code == RD_KAFKA_RESP_ERR_POLICY_VIOLATION ||
                                code == RD_KAFKA_RESP_ERR_INVALID_CONFIG || code == RD_KAFKA_RESP_ERR_INVALID_REQUEST;
    return Error{may_be_setting ? "bad_setting" : "kafka",
                 fmt::format("cannot create the topic {}: {}; create it with {} partitions and cleanup.policy=compact",
                             topic_name_, words != nullptr ? words : rd_kafka_err2str(code), partitions)};
}

}  // namespace decant
