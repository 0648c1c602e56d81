// Sends a message for each row. The rows of a partition that takes none wait, in order, and the others go on.
#pragma once

#include <set>

#include "daemon/connectors/kafka/writer.h"
#include "daemon/connectors/outlet.h"

namespace decant {

class KafkaOutlet final : public Outlet {
public:
    KafkaOutlet(const Remote& brokers, const std::string& topic) : writer_(brokers, topic) {}

    Result<Receipt> deliver(const Chunk& chunk) override;
    void idle() override { writer_.idle(); }
    void look_into(const Backlog& backlog) override { backlog_ = &backlog; }

private:
    [[nodiscard]] bool takes_rows(int32_t partition) const;
    // The first chunk from `number` on that may have rows which can go now.
    [[nodiscard]] uint64_t next_with_work(uint64_t number) const;
    [[nodiscard]] std::string obstacle() const;
    // The chunks from `first` to `last` no longer count as waiting.
    void release(uint64_t first, uint64_t last);
    Receipt send(const Chunk& chunk);
    void send(const std::vector<KafkaWriter::Message>& messages, const std::vector<uint64_t>& parts, uint64_t chunk,
              Receipt& receipt);

    KafkaWriter writer_;
    const Backlog* backlog_ = nullptr;
    Leaders leaders_;
    KafkaClock::time_point found_at_;
    std::map<int32_t, std::set<uint64_t>> waiting_;  // By partition: the chunks that still have rows for it.
    uint64_t unseen_from_ = 0;                       // The rows of all earlier chunks are sent, or wait.
    // A try that fails takes seconds from the other partitions, so the next is not made at once.
    std::map<int32_t, KafkaClock::time_point> resting_until_;
    std::string failure_;
};

}  // namespace decant
