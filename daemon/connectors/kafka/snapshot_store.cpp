#include "daemon/connectors/kafka/snapshot_store.h"

#include <charconv>
#include <fmt/format.h>
#include <random>
#include <ranges>

#include "daemon/connectors/kafka/limits.h"
#include "daemon/connectors/kafka/partition_reader.h"

namespace decant {
namespace {

constexpr Duration store_patience = 3 * second;

std::string key_of_piece(std::string_view name, size_t piece, size_t pieces) {
    return fmt::format("{}/{}/{}", name, piece, pieces);
}

// 0 if there is none.
uint32_t number_at_start(std::string_view text) {
    uint32_t number = 0;
    std::from_chars(text.begin(), text.end(), number);
    return number;
}

std::string newest_whole(const std::map<std::string, std::string>& pieces) {
    for (const auto& [key, ignored] : std::views::reverse(pieces)) {
        const std::vector<std::string_view> parts = split(key, '/');
        if (parts.size() != 3 || parts[1] != "0") continue;
        const size_t count = number_at_start(parts[2]);
        std::string snapshot;
        size_t found = 0;
        while (found < count && pieces.contains(key_of_piece(parts[0], found, count)))
            snapshot += pieces.at(key_of_piece(parts[0], found++, count));
        if (count > 0 && found == count) return snapshot;
    }
    return {};
}

}  // namespace

Status SnapshotStore::open() {
    DECANT_LET(readings, KafkaClient::make_reader(config_.brokers, config_.topic));
    DECANT_LET(leaders, readings->find_leaders());
    const auto needed = static_cast<int32_t>(leaders.size());
    DECANT_LET(reader, KafkaClient::make_reader(config_.brokers, config_.state_topic()));
    const Result<Leaders> found = reader->find_leaders();
    if (!found && found.error().code == "no_topic") DECANT_TRY(reader->create_compacted_topic(needed));
    if (!found) return found.error();
    if (found->size() < leaders.size())
        return Error{"kafka",
                     fmt::format("{} has {} partitions, and needs {}", config_.state_topic(), found->size(), needed)};
    reader_ = std::move(reader);
    return Ok{};
}

Result<SnapshotStore::Pieces> SnapshotStore::read(int32_t partition, const std::function<bool()>& goes_on) {
    if (!reader_) DECANT_TRY(open());
    Pieces pieces;
    PartitionReader messages(*reader_, partition, {}, {});
    for (auto heard_at = KafkaClock::now(); goes_on();) {
        const rd_kafka_message_t* message = messages.peek(100);
        if (message == nullptr) {
            if (messages.is_at_end()) return pieces;
            if (KafkaClock::now() - heard_at > std::chrono::seconds(10)) break;
            continue;
        }
        heard_at = KafkaClock::now();
        if (message->payload == nullptr)
            pieces.erase(std::string(key_of(*message)));
        else
            pieces[std::string(key_of(*message))] = payload_of(*message);
        messages.pop();
    }
    return Error{"kafka", fmt::format("cannot read {}: {}", config_.state_topic(),
                                      messages.fault().empty() ? "it does not answer" : messages.fault())};
}

Result<std::string> SnapshotStore::take_over(int32_t partition, const std::function<bool()>& goes_on) {
    DECANT_LET(pieces, read(partition, goes_on));
    Ownership& ownership = ownerships_[partition] = {std::random_device()()};
    for (const auto& [key, piece] : pieces) ownership.keys.push_back(key);
    return newest_whole(pieces);
}

Status SnapshotStore::store(int32_t partition, int64_t progress, std::string_view snapshot) {
    constexpr size_t piece_bytes = kafka_limits::snapshot_piece_bytes;
    Ownership& ownership = ownerships_.at(partition);
    const std::string name =
        fmt::format("{:020}-{:08x}-{:010}", std::max<int64_t>(0, progress), ownership.owner, ++ownership.serial);
    const size_t count = (snapshot.size() + piece_bytes - 1) / piece_bytes;
    const size_t replaced = ownership.keys.size();
    for (size_t piece = 0; piece < count; ++piece) {
        ownership.keys.push_back(key_of_piece(name, piece, count));
        DECANT_LET(refused,
                   writer_.send({{ownership.keys.back(), snapshot.substr(piece * piece_bytes, piece_bytes), partition}},
                                store_patience));
        if (refused > 0)
            return Error{"kafka", fmt::format("{} takes no message of {} bytes", config_.state_topic(), piece_bytes)};
    }
    std::vector<KafkaWriter::Message> deletions;
    deletions.reserve(replaced);
    for (size_t i = 0; i < replaced; ++i) deletions.push_back({ownership.keys[i], std::nullopt, partition});
    // If this fails, the old pieces are deleted with the next snapshot.
    if (writer_.send(deletions, store_patience))
        ownership.keys.erase(ownership.keys.begin(), ownership.keys.begin() + static_cast<ptrdiff_t>(replaced));
    return Ok{};
}

void SnapshotStore::close_reader() {
    reader_.reset();
    writer_.idle();
}

}  // namespace decant
