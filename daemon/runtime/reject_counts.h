// The account of what one stream or query has rejected.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/data/reject.h"
#include "engine/formats/encoder.h"
#include "engine/ingest/row_builder.h"

namespace decant {

// Rejects on their way to sys.rejects. They wait for the end of the event that caused them, so that no pipeline is
// entered while it is running.
struct RejectQueue {
    struct Entry {
        std::string stream;
        Reason reason;
        std::string query;
        std::string detail;
        std::string raw;
    };

    bool wanted = false;  // Somebody reads sys.rejects.
    std::vector<Entry> entries;

    struct Notice : HealthNotice {
        std::string stream;
        std::string query;  // Empty if the stream itself found it.
    };
    std::vector<Notice> notices;  // For sys.health.
};

class RejectCounts final : public RowRejects {
public:
    struct Account {
        uint64_t count = 0;
        std::string example;
        bool example_is_fresh = false;
    };

    // With no `queue`, rejects are only counted.
    RejectCounts(std::string stream, std::string query, RejectQueue* queue)
        : stream_(std::move(stream)), query_(std::move(query)), queue_(queue) {}

    void reject(Reason reason, const std::function<std::string()>& detail, const Schema& schema, const Batch& batch,
                size_t row) override;
    void notice(const HealthNotice& notice) override {
        if (queue_ != nullptr) queue_->notices.push_back({notice, stream_, query_});
    }
    void reject_line(std::string_view stream, const Problem& problem, std::string_view raw);
    // The next reject for each reason becomes its example.
    void age_examples();

    [[nodiscard]] uint64_t total() const;
    void persist(Archive& archive);
    // By reason.
    [[nodiscard]] const auto& accounts() const { return accounts_; }

private:
    // Returns whether anybody needs more than the count.
    bool count(Reason reason);
    void record(std::string_view stream, Reason reason, std::string detail, std::string_view raw);

    std::string stream_;
    std::string query_;
    RejectQueue* queue_;
    std::array<Account, reason_names.size()> accounts_{};
    std::map<const Schema*, std::unique_ptr<Encoder>> encoders_;
};

}  // namespace decant
