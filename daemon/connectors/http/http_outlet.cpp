#include "daemon/connectors/http/http_outlet.h"

#include <algorithm>
#include <charconv>
#include <span>
#include <spdlog/spdlog.h>

#include "daemon/io/unpacking.h"
#include "engine/formats/format.h"
#include "engine/formats/revision_marks.h"
#include "engine/ingest/quality_window_reader.h"

namespace decant {
namespace {

constexpr int64_t status_too_large = 413;
// The server may begin to refuse everything just after it has taken a witness.
constexpr size_t verdicts_per_witness = 200;

HttpClient::Headers headers_of(const SinkConfig& config, const PostOptions& options) {
    HttpClient::Headers headers = options.headers;
    const FormatSpec& format = format_spec(config.encode.format);
    const bool is_single = options.batch_rows == 1 && !format.single_row_content_type.empty();
    headers.emplace("Content-Type", is_single ? format.single_row_content_type : format.content_type);
    if (options.gzip) headers["Content-Encoding"] = "gzip";
    return headers;
}

bool overwrites(std::string_view row) {
    return row.starts_with(overwrite_mark);
}

// InfluxDB's shortest shard is an hour long.
bool fits_one_shard(std::span<const std::string_view> rows) {
    Time first_hour = min_time;
    for (const std::string_view row : rows) {
        if (is_quality_record(row)) continue;
        Time time = 0;
        std::from_chars(row.begin() + (row.rfind(' ') + 1), row.end(), time);
        if (first_hour == min_time) first_hour = time / hour;
        if (time / hour != first_hour) return false;
    }
    return true;
}

}  // namespace

HttpOutlet::HttpOutlet(const SinkConfig& config, PostOptions options)
    : place_(config.place()),
      options_(std::move(options)),
      client_(config.remote, headers_of(config, options_), outlet_patience),
      secrets_(config.remote, options_.headers) {}

Result<Receipt> HttpOutlet::deliver(const Chunk& chunk) {
    if (Clock::now() < not_before_) return last_refusal_;
    // A chunk may also go because its file is lost.
    if (std::exchange(first_chunk_, chunk.number) != chunk.number) {
        search_.reset();
        suspect_batch_.reset();
    }
    Result<Receipt> receipt = search_ && !search_->is_round_over() ? try_witness() : deliver_first(chunk);
    if (receipt) return receipt;
    // After a pause, what the server took before says nothing.
    verdicts_left_ = 0;
    suspect_batch_.reset();
    if (search_) search_->end_round();
    return receipt;
}

Result<Receipt> HttpOutlet::deliver_first(const Chunk& chunk) {
    using enum Attempt::Outcome;
    const std::vector<std::string_view> rows = rows_of(chunk);
    uint64_t done = chunk.parts_done;
    while (chunk.done_ahead.contains(done)) ++done;
    if (done > chunk.parts_done || done >= rows.size())
        return Receipt{.parts = done - chunk.parts_done, .is_whole = done >= rows.size()};

    DECANT_LET(attempt, post(chunk, rows, done, end_of_batch(chunk, rows.size())));
    if (attempt.outcome == taken) {
        search_.reset();
        if (attempt.rows > 0) verdicts_left_ = 0;
        if (suspect_batch_ && (attempt.dropped > 0 || attempt.end >= suspect_batch_->end)) suspect_batch_.reset();
        const size_t more = has_size_limit_ ? 1 + (batch_rows_ / 8) : batch_rows_;
        if (!suspect_batch_) batch_rows_ = std::min(options_.batch_rows, batch_rows_ + more);
        return settle(attempt, attempt.dropped);
    }
    if (attempt.outcome == some_refused) {
        // The batch is halved until the first bad row is alone.
        batch_rows_ = (attempt.end.row - attempt.start.row) / 2;
        has_size_limit_ = attempt.status == status_too_large;
        suspect_batch_ = attempt;
        return Receipt{.is_whole = false};
    }
    const bool is_bad = is_proven_bad(attempt);
    suspect_batch_.reset();
    if (is_bad) {
        verdicts_left_ -= std::min<size_t>(verdicts_left_, 1);
        return settle(attempt, attempt.rows);
    }
    last_refusal_ = Error{"refused", attempt.fault};
    if (!search_) search_.emplace(attempt.end);
    search_->start_round();
    return Receipt{.is_whole = false};
}

uint64_t HttpOutlet::end_of_batch(const Chunk& chunk, uint64_t rows) const {
    const uint64_t end = std::min(rows, chunk.parts_done + batch_rows_);
    if (suspect_batch_) return std::min(end, suspect_batch_->end.row);
    // A bad last row is found out only if it has been in a batch with others.
    const bool may_add_last = end + 1 == rows && batch_rows_ < options_.batch_rows && !search_ &&
                              SpoolPlace{chunk.number, chunk.parts_done} >= witness_;
    return may_add_last ? rows : end;
}

// Was it refused both before and after the server took another row?
bool HttpOutlet::is_proven_bad(const Attempt& attempt) const {
    if (verdicts_left_ > 0 && attempt.end <= witness_) return true;
    return suspect_batch_ && suspect_batch_->start < attempt.start && suspect_batch_->end == attempt.end &&
           suspect_batch_->status == attempt.status && suspect_batch_->rows > attempt.rows;
}

Result<Receipt> HttpOutlet::try_witness() {
    check(search_ && backlog_ != nullptr, "a search has a spool to look in");
    WitnessSearch& search = *search_;  // NOLINT(bugprone-unchecked-optional-access): it is checked above.
    const std::optional<WitnessSearch::Candidate> candidate = search.pick(*backlog_);
    if (!candidate) return last_refusal_;
    const auto& [chunk, row] = *candidate;
    DECANT_LET(attempt, post(chunk, rows_of(chunk), row, row + (counts_dropped_ ? options_.batch_rows : 1)));
    // Rows that were not sent prove nothing.
    if (attempt.outcome != Attempt::Outcome::taken || attempt.rows == 0) {
        if (attempt.outcome != Attempt::Outcome::some_refused) search.pass(attempt.end);
        return search.is_round_over() ? Result<Receipt>(last_refusal_) : Receipt{.is_whole = false};
    }
    search_.reset();
    witness_ = attempt.start;
    verdicts_left_ = verdicts_per_witness;
    Receipt receipt = settle(attempt, attempt.dropped);
    receipt.is_whole = false;
    receipt.ahead = {chunk.number, row};
    return receipt;
}

Result<HttpOutlet::Attempt> HttpOutlet::post(const Chunk& chunk, const std::vector<std::string_view>& rows,
                                             uint64_t first, uint64_t end) {
    using enum Attempt::Outcome;
    const auto next_done = chunk.done_ahead.lower_bound(first);
    end = std::min<uint64_t>({end, rows.size(), next_done == chunk.done_ahead.end() ? end : *next_done});
    const auto all = std::span(rows).subspan(first, end - first);
    std::vector<std::string_view> batch(all.begin(), all.end());
    Attempt attempt{.start = {chunk.number, first}, .end = {chunk.number, end}, .ends_chunk = end == rows.size()};
    if (chunk.header.empty() && std::ranges::any_of(batch, overwrites)) {
        DECANT_LET(would_count_twice, is_hub());
        if (would_count_twice) attempt.withheld = std::erase_if(batch, overwrites);
        if (batch.empty()) return attempt;
    }
    std::string text = chunk.header;
    for (const std::string_view row : batch) text += row.substr(chunk.header.empty() && overwrites(row) ? 1 : 0);
    DECANT_LET(reply, send(text));

    ServerAnswer answer(reply);
    attempt.rows = batch.size() - static_cast<size_t>(std::ranges::count_if(batch, is_quality_record));
    attempt.status = answer.status;
    if (answer.status / 100 == 2) return attempt;
    attempt.fault = fault_in(answer);
    if (answer.counts_one_shard && answer.dropped < attempt.rows && !fits_one_shard(batch)) answer.dropped.reset();
    counts_dropped_ = answer.dropped.has_value();
    attempt.dropped = answer.dropped.value_or(0);
    if (!answer.dropped)
        attempt.outcome = all.size() > 1 ? some_refused : each_refused;
    else if (attempt.dropped >= attempt.rows)
        attempt.outcome = each_refused;
    return attempt;
}

Result<HttpReply> HttpOutlet::send(const std::string& text) {
    Result<HttpReply> reply = client_.post(options_.gzip ? gzipped(text) : text);
    if (!reply) return Error{reply.error().code, secrets_.hidden_in(reply.error().message)};
    const ServerAnswer answer(*reply);
    if (answer.status / 100 == 2 || answer.may_blame_rows) return reply;
    not_before_ = Clock::now() + std::chrono::seconds(std::clamp<int64_t>(reply->retry_after_s, 0, 60));
    return last_refusal_ = Error{"refused", fault_in(answer)};
}

std::string HttpOutlet::fault_in(const ServerAnswer& answer) const {
    return fmt::format("it answers {}{}{}", answer.status, answer.message.empty() ? "" : ": ",
                       secrets_.hidden_in(answer.message));
}

// An empty write tells. It is asked each time, since another server may have taken the address.
Result<bool> HttpOutlet::is_hub() {
    DECANT_LET(reply, send(""));
    if (reply.is_from_decant && !std::exchange(has_met_hub_, true))
        spdlog::warn("{} is a Decant daemon, so it gets no changed rows; give the sink revisions: true", place_);
    return reply.is_from_decant;
}

Receipt HttpOutlet::settle(const Attempt& attempt, uint64_t lost) {
    if (lost > 0 && Clock::now() >= next_complaint_) {
        next_complaint_ = Clock::now() + std::chrono::minutes(10);
        spdlog::error("{} refuses some rows, which SHOW SINKS counts as lost: {}", place_, attempt.fault);
    }
    return {.refused = lost,
            .parts = attempt.end.row - attempt.start.row,
            .is_whole = attempt.ends_chunk,
            .rows = attempt.rows,
            .withheld = attempt.withheld};
}

}  // namespace decant
