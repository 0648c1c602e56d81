// Counts what one stream or query has rejected, with an example for each reason.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>

#include "daemon/runtime/cause_counts.h"
#include "daemon/runtime/event_queue.h"
#include "daemon/runtime/rule_rejects.h"
#include "engine/formats/encoder.h"
#include "engine/ingest/row_builder.h"

namespace decant {

class RejectCounts final : public RowRejects {
public:
    struct Tally {
        uint64_t count = 0;
        std::string example;
        bool example_is_fresh = false;
    };

    // With no `queue`, rejects are only counted.
    RejectCounts(std::string stream, std::string query, EventQueue* queue)
        : stream_(std::move(stream)), query_(std::move(query)), queue_(queue) {}

    void reject(Reason reason, const std::function<std::string()>& detail, const Schema& schema, const Batch& batch,
                size_t row) override;
    // Like `reject`, but `takes_late` is not asked.
    void count_row(Reason reason, const std::function<std::string()>& detail, const Schema& schema, const Batch& batch,
                   size_t row);
    void reject_by_rule(const std::string& rule, const Schema& schema, const Batch& batch, size_t row) override;
    void notice(const HealthNotice& notice) override {
        if (queue_ != nullptr) queue_->notices.push_back({notice, stream_, query_});
    }
    void revisit(const Schema& schema, std::string_view key, Time from, Time to) override {
        if (on_revisit) on_revisit(schema, key, from, to);
    }
    void count(const CauseChange& change) override { causes.count(change); }
    void reject_line(std::string_view stream, const Problem& problem, std::string_view raw);
    // The next reject for each reason becomes its example.
    void age_examples();

    [[nodiscard]] uint64_t total() const;
    // The rejects that are whole readings. A bad value's row goes on without it.
    [[nodiscard]] uint64_t readings() const { return total() - of_kept_rows_; }
    [[nodiscard]] uint64_t blanked() const { return of_kept_rows_; }
    void persist(Archive& archive);
    // The reasons that have occurred, with their names.
    [[nodiscard]] std::vector<std::pair<std::string, Tally>> occurred() const;
    // The rejects for the reason `point`, by the rule that they failed.
    [[nodiscard]] const std::map<std::string, uint64_t>& by_rule() const { return by_rule_; }

    CauseCounts causes;
    std::optional<RuleRejects> by_sensor;  // Only a daemon counts them.
    // Is offered each row that is late. True if it will be used after all, and so is no reject.
    std::function<bool(const Schema&, const Batch&, size_t row)> takes_late;
    std::function<void(const Schema&, std::string_view key, Time from, Time to)> on_revisit;

private:
    // Returns whether anybody needs the details of this reject.
    bool count_reject(Reason reason);
    void record(RejectEvent event);

    std::string stream_;
    std::string query_;
    EventQueue* queue_;
    std::array<Tally, reason_names.size()> tallies_{};
    std::map<std::string, uint64_t> by_rule_;
    uint64_t of_kept_rows_ = 0;
    std::map<const Schema*, std::unique_ptr<Encoder>> encoders_;
};

}  // namespace decant
