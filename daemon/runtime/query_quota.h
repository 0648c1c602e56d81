// Keeps one query to its share of the daemon's memory and time. docs/reference/limits.md has the rules.
#pragma once

#include <chrono>

#include "engine/exec/pipeline.h"

namespace decant {

// What the quotas of all queries share.
struct QuotaPool {
    std::chrono::nanoseconds charged{0};  // To all queries so far, so that none pays for the queries that read it.
    std::chrono::nanoseconds cpu_seen{0};
    size_t steps_under_way = 0;
    size_t bytes = 0;
    size_t queries = 0;
    bool is_recovering = false;
};

class QueryQuota final : private Receiver {
public:
    // With no pool it allows everything.
    QueryQuota(std::string query, Pipeline& pipeline, RowRejects& rejects, QuotaPool* quota_pool);
    QueryQuota(const QueryQuota&) = delete;
    QueryQuota& operator=(const QueryQuota&) = delete;
    ~QueryQuota() override;

    // `input` is the pipeline or one of its branches.
    void push_to(Pipeline& input, const Batch& batch);
    void advance_to(Pipeline& input, const Progress& progress);

    // The query was broken off in the middle of a step, so its pipeline must never run or be saved again.
    [[nodiscard]] bool is_suspended() const { return is_suspended_; }

private:
    using Clock = std::chrono::steady_clock;
    using Span = std::chrono::nanoseconds;

    // It sees the rows between the stages, and throws once a step has taken far too long.
    void push(const Batch& batch) override;
    void advance(const Progress& /*progress*/) override {}
    void watch(Pipeline& pipeline);

    // Runs `work`, and gives the time that it took, less that of the queries that read this one.
    Span charge(size_t rows, const auto& work);
    [[nodiscard]] Span own_time(Clock::time_point now) const;
    [[nodiscard]] Span& credit() { return quota_pool_->is_recovering ? recovery_credit_ : credit_; }
    void check_memory();
    [[nodiscard]] bool refuses() { return is_suspended_ || is_full_ || credit() < Span(0); }
    void refuse(const Batch& batch, size_t begin, const Schema& schema);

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
    std::optional<Clock::time_point> started_;
    Span charged_before_{0};
    std::optional<Span> cpu_when_overdue_;
    size_t unwatched_rows_ = 0;
    bool is_suspended_ = false;

    size_t bytes_ = 0;
    bool is_full_ = false;
    Span work_before_check_{0};
    Clock::time_point next_check_;  // Used while the query is full, and so does no work.
};

}  // namespace decant
