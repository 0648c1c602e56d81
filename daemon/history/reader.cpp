#include "daemon/history/reader.h"

namespace decant::history {

RowReader::RowReader(Request request, const std::shared_ptr<Subscriber>& subscriber, WallClock wall,
                     std::function<void(const Status&)> done)
    : request_(std::move(request)),
      subscriber_(subscriber),
      wall_(std::move(wall)),
      done_(std::move(done)),
      cursor_(request_.range.from) {
    if (request_.keys.empty()) return;
    keys_.wants = [this](std::string_view key) {
        return std::ranges::all_of(request_.keys,
                                   [&](const auto& part) { return key_part(key, part.first) == part.second; });
    };
}

// The object may have been replaced since the last step.
void RowReader::follow(const Readable& source) {
    if (std::exchange(shelf_id_, source.shelf->id()) != source.shelf->id() && request_.is_tail)
        source.shelf->watch(shared_from_this());
    const bool is_same = source.stream == source_.stream && source.plan == source_.plan;
    source_ = source;
    if (is_same) return;
    const auto plan = source.plan ? source.plan : plain_plan(*source.stream);
    if (publisher_) {
        publisher_->follow(plan);
    } else {
        publisher_ = std::make_unique<Publisher>(plan, wall_);
        publisher_->add(subscriber_.lock(), request_.options);
        // An export must end, however fast rows come.
        if (!request_.is_tail)
            request_.range.to = std::min(request_.range.to, std::max(source.shelf->last(), cursor_) + 1);
        cursor_ = std::max(cursor_, source.shelf->lost_until());
    }
    measuring_ = source.plan ? nullptr : std::move(*Pipeline::instantiate(plan, {}, {}, *publisher_, ignored_));
}

void RowReader::step(const Readable& source) {
    constexpr size_t step_values = 32'768;
    if (has_begun() && source.shelf->id() != shelf_id_ && !request_.is_tail)
        return finish(Error{"no_history", request_.name + " was dropped, or got other keys, while it was read"});
    follow(source);
    Shelf& shelf = *source.shelf;
    const Time from = cursor_;
    if (from >= request_.range.to) return finish(Ok{});
    const size_t share = keys_.wants ? 8 : 1;
    const Time to = std::min(request_.range.to,
                             shelf.end_of_step(from, share * step_values / (shelf.schema().fields.size() + 3), keys_));
    Batch rows = shelf.read({from, to}, keys_);
    if (shelf.lost_until() > from && !request_.is_tail)
        return finish(Error{"history_lost", "the history has lost its rows before " + time_text(shelf.lost_until()) +
                                                " while they were read"});
    if (request_.options.revisions != Revisions::marked || measuring_) {
        keep_standing(rows);
        rows.revisions.fill(0);
    }
    hand_on(rows);
    cursor_ = to;
    if (measuring_ && !rows.empty() && rows.times.back() >= next_sweep_) {
        const Time time = rows.times.back();
        next_sweep_ = time + source.stream->timing.sweep_period();
        measuring_->advance({.watermark = time, .stream_watermark = time, .sweep = true});
    }
    // No row may come between a tail's last step and its subscription.
    if (request_.is_tail && to == max_time) finish(Ok{});
}

void RowReader::hand_on(const Batch& rows) {
    if (rows.empty()) return;
    return measuring_ ? measuring_->push(rows) : publisher_->push(rows);
}

void RowReader::on_added(const Batch& rows) {
    if (is_over() || rows.columns.size() != source_.shelf->schema().fields.size()) return;
    // A replaced query's rows are not in the form that the subscriber has been told.
    if (!rows.fits(source_.plan ? source_.plan->output.schema : source_.stream->schema)) return;
    std::array<std::vector<uint32_t>, 2> picked;  // First rows, and revisions.
    for (uint32_t row = 0; row < rows.size(); ++row)
        if (rows.times[row] < cursor_) picked.at(rows.revisions[row] != 0 ? 1 : 0).push_back(row);
    Batch part = rows.blank();
    part.append(rows, picked[0]);
    hand_on(part);
    if (picked[1].empty() || measuring_) return;
    part.clear();
    part.append(rows, picked[1]);
    publisher_->amend(part, 0);
}

void RowReader::finish(const Status& outcome) {
    if (is_over()) return;
    if (outcome && publisher_)
        (measuring_ ? static_cast<Receiver&>(*measuring_) : *publisher_).advance({.flush = true});
    std::exchange(done_, nullptr)(outcome);
}

}  // namespace decant::history
