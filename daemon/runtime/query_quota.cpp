#include "daemon/runtime/query_quota.h"

#include <algorithm>
#include <spdlog/spdlog.h>

namespace decant {

using namespace std::chrono_literals;

QueryQuota::QueryQuota(std::string query, Pipeline& pipeline, RowRejects& rejects, QuotaPool* quota_pool)
    : query_(std::move(query)), pipeline_(pipeline), rejects_(rejects), quota_pool_(quota_pool) {
    if (quota_pool == nullptr) return;
    ++quota_pool->queries;
    pipeline.use_brake(*this);
    check_memory();
    credit_ += time_for_state();
}

QueryQuota::~QueryQuota() {
    if (quota_pool_ == nullptr) return;
    --quota_pool_->queries;
    quota_pool_->note_bytes(bytes_, 0);
    quota_pool_->review();
}

QueryQuota::Span QueryQuota::own_time() const {
    if (!started_) return 0ns;
    return std::max(0ns, quota_pool_->work_time() - *started_ - (quota_pool_->charged - charged_before_));
}

// Rows that wait and windows that are open have earned their time already, and may need all of it in one step.
QueryQuota::Span QueryQuota::time_for_state() const {
    constexpr size_t nanoseconds_for_a_byte = 100;
    return Span(bytes_ * nanoseconds_for_a_byte);
}

bool QueryQuota::is_on() {
    constexpr Span overdraft = 1s;
    is_braked_ = is_braked_ || own_time() > std::max(credit(), 0ns) + overdraft;
    return is_braked_;
}

QueryQuota::Span QueryQuota::charge(size_t rows, const auto& work) {
    constexpr Span most_credit = 10s;
    constexpr int free_share_of_wall_time = 10;
    credit() += std::chrono::microseconds(rows * limits::reading_micros);
    charged_before_ = quota_pool_->charged;
    started_ = quota_pool_->work_time();
    work();
    const Span own = own_time();
    started_.reset();
    quota_pool_->charged += own;
    credit() -= own;
    if (std::exchange(is_braked_, false) && !std::exchange(is_suspended_, true))
        spdlog::warn("{} would hold up all else, so it is suspended for a while; it keeps its open windows", query_);

    const Clock::time_point end = Clock::now();
    work_before_check_ -= own;
    if (work_before_check_ < 0ns || ((is_full_ || quota_pool_->is_over_limit()) && end >= next_check_)) check_memory();
    // The step's own time earns nothing, or a suspended query could go on at once.
    const Span rested = std::max(0ns, end - std::exchange(credited_at_, end) - own);
    credit_ = std::min(most_credit + time_for_state(), credit_ + (rested / free_share_of_wall_time));
    return own;
}

void QueryQuota::check_memory() {
    constexpr size_t small_state = 134'217'728;
    const Span start = quota_pool_->work_time();
    const size_t bytes = pipeline_.state_bytes();
    const Span pause = 10 * (quota_pool_->work_time() - start);
    // A full query is noticed a little late, and a replay of the log must not refuse rows sooner.
    const size_t most = limits::query_bytes * (quota_pool_->is_recovering ? 2 : 1);
    is_full_ = bytes > most;
    quota_pool_->note_bytes(bytes_, std::min(bytes, limits::query_bytes));
    bytes_ = std::min(bytes, limits::query_bytes);
    quota_pool_->review();
    // No stage fills more than a byte in a nanosecond.
    const size_t room =
        std::min({is_full_ ? 0 : most - bytes, quota_pool_->room_for_each(), std::max(bytes, small_state)});
    work_before_check_ = std::max(pause, Span(room));
    next_check_ = Clock::now() + (pause * quota_pool_->queries);
}

void QueryQuota::tick() {
    if (quota_pool_ == nullptr) return;
    if (refuses() || quota_pool_->is_over_limit()) charge(0, [] {});
    quota_pool_->review();
    if (!is_suspended_ || credit() < 0ns) return;
    is_suspended_ = false;
    spdlog::info("{} goes on", query_);
    for (const auto& [input, progress] : std::exchange(put_off_, {})) advance_to(*input, progress);
}

void QueryQuota::push_to(Pipeline& input, const Batch& batch) {
    if (quota_pool_ == nullptr) return input.push(batch);
    const Shape& shape = input.plan()->input;
    if (refuses()) tick();
    for (size_t begin = 0; begin < batch.size();) {
        if (refuses()) return refuse(input, batch, begin);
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
        begin += rows;
    }
}

void QueryQuota::advance_to(Pipeline& input, const Progress& progress) {
    if (quota_pool_ == nullptr) return input.advance(progress);
    // A flush may be the last event, so even a suspended query gets a moment for it.
    if (!is_suspended_ || progress.flush) charge(0, [&] { input.advance(progress); });
    if (is_suspended_) put_off(input, progress);
}

void QueryQuota::put_off(Pipeline& input, const Progress& progress) {
    auto place = std::ranges::find(put_off_, &input, &std::pair<Pipeline*, Progress>::first);
    // Branches hear of progress before the pipeline does.
    if (place == put_off_.end()) place = put_off_.insert(&input == &pipeline_ ? place : put_off_.begin(), {&input, {}});
    const bool flush = place->second.flush || progress.flush;
    place->second = progress;
    place->second.flush = flush;
    place->second.sweep = false;
}

void QueryQuota::refuse(Pipeline& input, const Batch& batch, size_t begin) {
    const auto detail = [&] {
        return (is_suspended_ ? "the query is suspended: " : "") +
               limit_reached(is_full_ && !is_suspended_ ? "query_bytes" : "reading_micros");
    };
    if (!std::exchange(has_warned_, true)) spdlog::warn("{} is refused rows: {}", query_, detail());
    for (size_t row = begin; row < batch.size(); ++row) {
        if (!batch.kept(row)) continue;
        rejects_.reject(Reason::limit, detail, input.plan()->input.schema, batch, row);
        input.lose(Loss::of_row(batch, row));
    }
}

}  // namespace decant
