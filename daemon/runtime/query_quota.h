// Keeps one query to its share of the daemon's memory and time. docs/reference/limits.md has the rules.
#pragma once

#include <vector>

#include "daemon/runtime/quota_pool.h"
#include "engine/exec/pipeline.h"

namespace decant {

class QueryQuota final : private Brake {
public:
    // With no pool it allows everything.
    QueryQuota(std::string query, Pipeline& pipeline, RowRejects& rejects, QuotaPool* quota_pool);
    QueryQuota(const QueryQuota&) = delete;
    QueryQuota& operator=(const QueryQuota&) = delete;
    ~QueryQuota() override;

    // `input` is the pipeline or one of its branches.
    void push_to(Pipeline& input, const Batch& batch);
    void advance_to(Pipeline& input, const Progress& progress);
    // Lets the query go on once it is within its limits again, also if no rows come.
    void tick();

    // A step was cut short. The query keeps its state, and rests until it has made up for the time.
    [[nodiscard]] bool is_suspended() const { return is_suspended_; }

private:
    using Clock = QuotaPool::Clock;
    using Span = QuotaPool::Span;

    bool is_on() override;

    // Runs `work`, and gives the time that it took, less that of the queries that read this one.
    Span charge(size_t rows, const auto& work);
    [[nodiscard]] Span own_time() const;
    [[nodiscard]] Span& credit() { return quota_pool_->is_recovering ? recovery_credit_ : credit_; }
    [[nodiscard]] Span time_for_state() const;
    void check_memory();
    void put_off(Pipeline& input, const Progress& progress);
    [[nodiscard]] bool refuses() { return is_suspended_ || is_full_ || credit() < Span(0); }
    void refuse(Pipeline& input, const Batch& batch, size_t begin);

    std::string query_;
    const Pipeline& pipeline_;
    RowRejects& rejects_;
    QuotaPool* quota_pool_;
    bool has_warned_ = false;

    Span credit_ = std::chrono::seconds(2);
    // What the query did in the time that the logs span, it must be allowed to do again.
    Span recovery_credit_ = std::chrono::minutes(3);
    Clock::time_point credited_at_ = Clock::now();
    size_t slice_rows_ = 16;
    Batch slice_;

    // The state of the step that is under way.
    std::optional<Span> started_;
    Span charged_before_{0};
    bool is_braked_ = false;

    bool is_suspended_ = false;
    std::vector<std::pair<Pipeline*, Progress>> put_off_;  // What each input is still to be told.

    size_t bytes_ = 0;  // At most `query_bytes`: what a query has beyond that must not hold up the senders.
    bool is_full_ = false;
    Span work_before_check_{0};
    Clock::time_point next_check_;  // Used while memory is short, when the query may do no work.
};

}  // namespace decant
