// Sends a message for each row, and gives up only those that are refused while others are taken.
#pragma once

#include <chrono>
#include <unordered_set>

#include "daemon/connectors/mqtt/publisher.h"
#include "daemon/connectors/outlet.h"

namespace decant {

class MqttOutlet final : public Outlet {
public:
    MqttOutlet(const SinkConfig& config, PublishOptions options)
        : place_(config.place()), publisher_(config.remote, std::move(options)) {}

    void look_into(const Backlog& backlog) override { backlog_ = &backlog; }
    Result<Receipt> deliver(const Chunk& chunk) override;
    void idle() override { publisher_.idle(); }
    void persist(Archive& archive) override { publisher_.persist(archive); }

private:
    using Clock = std::chrono::steady_clock;
    using Place = std::pair<uint64_t, uint64_t>;  // The number of a chunk, and a row in it.

    Result<Receipt> deliver_next(const Chunk& chunk);
    // How many of the rows are either taken or known to be bad.
    [[nodiscard]] size_t count_settled(std::span<const MqttRow> rows, const MqttPublisher::Refusals& refusals,
                                       Place first) const;
    void complain(const MqttRow& row, const MqttRefusal& refusal);
    // Tries the rows from `start` on, in order and for about a second, until the broker takes one. Else it gives
    // `refusal`.
    Result<Receipt> find_witness(Place start, const Error& refusal);

    std::string place_;
    MqttPublisher publisher_;
    const Backlog* backlog_ = nullptr;
    std::unordered_set<uint32_t> taken_topics_;  // Their checksums.
    Place witness_;                              // A row that was taken before its turn, since the last failure.
    Place searched_to_;
    bool has_failed_ = false;
    Clock::time_point next_whole_search_;
    Clock::time_point next_complaint_;
};

}  // namespace decant
