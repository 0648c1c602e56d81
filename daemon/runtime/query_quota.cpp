#include "daemon/runtime/query_quota.h"

#include <spdlog/spdlog.h>

#include "daemon/runtime/cpu_time.h"

namespace decant {
namespace {

using namespace std::chrono_literals;

struct Overdue : std::exception {};

}  // namespace

QueryQuota::QueryQuota(std::string query, Pipeline& pipeline, RowRejects& rejects, QuotaPool* quota_pool)
    : query_(std::move(query)), pipeline_(pipeline), rejects_(rejects), quota_pool_(quota_pool) {
    if (quota_pool == nullptr) return;
    ++quota_pool->queries;
    watch(pipeline);
}

QueryQuota::~QueryQuota() {
    if (quota_pool_ == nullptr) return;
    --quota_pool_->queries;
    quota_pool_->bytes -= bytes_;
}

void QueryQuota::watch(Pipeline& pipeline) {
    const std::vector<Stage>& stages = pipeline.plan()->stages;
    for (size_t stage = 0; stage < stages.size(); ++stage) {
        pipeline.watch(stage + 1, *this);
        if (stages[stage].branch) watch(pipeline.branch(stage));
    }
}

QueryQuota::Span QueryQuota::own_time(Clock::time_point now) const {
    return (now - started_.value_or(now)) - (quota_pool_->charged - charged_before_);
}

void QueryQuota::push(const Batch& batch) {
    unwatched_rows_ += batch.size();
    if (unwatched_rows_ < limits::batch_rows || !started_) return;
    unwatched_rows_ = 0;
    if (own_time(Clock::now()) < std::max(credit(), Span(0)) + 1s) return;
    // The thread may only have been descheduled, so the query gets a second more of CPU time.
    if (!cpu_when_overdue_) cpu_when_overdue_ = cpu_time_of_thread();
    if (cpu_time_of_thread() - *cpu_when_overdue_ > 1s) throw Overdue();
}

QueryQuota::Span QueryQuota::charge(size_t rows, const auto& work) {
    constexpr Span most_credit = 10s;
    constexpr int free_share_of_wall_time = 10;
    credit() += std::chrono::microseconds(rows * limits::reading_micros);
    charged_before_ = quota_pool_->charged;
    cpu_when_overdue_.reset();
    started_ = Clock::now();
    ++quota_pool_->steps_under_way;
    try {
        work();
    } catch (const Overdue&) {
        is_suspended_ = true;
        spdlog::error("{} would hold up all else, so it is suspended, and its open windows are lost", query_);
    }
    const Clock::time_point end = Clock::now();
    Span own = own_time(end);
    started_.reset();
    --quota_pool_->steps_under_way;
    quota_pool_->charged += own;
    // Wall time includes waiting, so a long step is checked against the CPU clock, which is too slow to read always.
    if (own > 1ms) {
        const Span cpu = cpu_time_of_thread();
        own = std::min(own, cpu - quota_pool_->cpu_seen);
        if (quota_pool_->steps_under_way == 0) quota_pool_->cpu_seen = cpu;
    }
    credit() -= own;
    credit_ = std::min(most_credit, credit_ + ((end - std::exchange(credited_at_, end)) / free_share_of_wall_time));
    work_before_check_ -= own;
    if (!is_suspended_ && (is_full_ ? end >= next_check_ : work_before_check_ < 0ns)) check_memory();
    return own;
}

void QueryQuota::check_memory() {
    const Clock::time_point start = Clock::now();
    quota_pool_->bytes -= std::exchange(bytes_, pipeline_.state_bytes());
    quota_pool_->bytes += bytes_;
    const Span pause = 10 * (Clock::now() - start);
    // A full query is noticed a little late, and a replay of the log must not refuse rows sooner.
    const size_t for_one = limits::query_bytes * (quota_pool_->is_recovering ? 2 : 1);
    const size_t for_all = 2 * for_one;
    is_full_ = bytes_ > (quota_pool_->bytes > for_all ? std::min(for_one, for_all / quota_pool_->queries) : for_one);
    // No stage fills more than a byte in a nanosecond.
    work_before_check_ = std::max(pause, Span(is_full_ ? 0 : for_one - bytes_));
    next_check_ = start + pause;
}

void QueryQuota::push_to(Pipeline& input, const Batch& batch) {
    if (quota_pool_ == nullptr) return input.push(batch);
    const Shape& shape = input.plan()->input;
    if (refuses()) charge(0, [] {});
    for (size_t begin = 0; begin < batch.size();) {
        if (refuses()) return refuse(batch, begin, shape.schema);
        size_t rows = std::min(slice_rows_, batch.size() - begin);
        // A query that reads another counts on getting the rows of one timestamp together.
        while (!shape.is_stream && begin + rows < batch.size() &&
               batch.times[begin + rows] == batch.times[begin + rows - 1])
            ++rows;
        if (rows < batch.size()) {
            slice_ = batch.blank();
            slice_.append(batch, begin, begin + rows);
        }
        const Span took = charge(rows, [&] { input.push(rows < batch.size() ? slice_ : batch); });
        if (took > 100ms) slice_rows_ = std::max<size_t>(1, rows / 4);
        if (took < 25ms && rows >= slice_rows_) slice_rows_ *= 2;
        if (!is_suspended_) begin += rows;
    }
}

void QueryQuota::advance_to(Pipeline& input, const Progress& progress) {
    if (quota_pool_ == nullptr) return input.advance(progress);
    if (!is_suspended_) charge(0, [&] { input.advance(progress); });
}

void QueryQuota::refuse(const Batch& batch, size_t begin, const Schema& schema) {
    const auto detail = [&]() -> std::string {
        if (is_suspended_)
            return "the query is suspended, since one step took far more than reading_micros; replace it";
        return is_full_ ? fmt::format("the query holds more than its share of query_bytes, {}", limits::query_bytes)
                        : fmt::format("the query takes more than reading_micros, {}, for each reading",
                                      limits::reading_micros);
    };
    if (!std::exchange(has_warned_, true)) spdlog::warn("{} is refused rows: {}", query_, detail());
    for (size_t row = begin; row < batch.size(); ++row)
        if (batch.kept(row)) rejects_.reject(Reason::limit, detail, schema, batch, row);
}

}  // namespace decant
