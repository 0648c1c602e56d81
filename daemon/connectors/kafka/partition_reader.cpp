#include "daemon/connectors/kafka/partition_reader.h"

#include <spdlog/spdlog.h>

namespace decant {

PartitionReader::PartitionReader(KafkaClient& client, int32_t partition, ReadPosition position, Hooks hooks)
    : client_(client),
      partition_(partition),
      position_(std::move(position)),
      hooks_(std::move(hooks)),
      queue_(rd_kafka_queue_new(client.handle())) {
    if (hooks_.wake)
        rd_kafka_queue_cb_event_enable(
            queue_.get(), [](rd_kafka_t*, void* self) { static_cast<PartitionReader*>(self)->hooks_.wake(); }, this);
    start_search();
}

PartitionReader::~PartitionReader() {
    rd_kafka_queue_cb_event_enable(queue_.get(), nullptr, nullptr);
    rd_kafka_consume_stop(client_.topic(), partition_);
}

void PartitionReader::fetch_from(int64_t offset) {
    if (std::exchange(next_fetch_, offset)) rd_kafka_consume_stop(client_.topic(), partition_);
    is_at_end_ = false;
    if (rd_kafka_consume_start_queue(client_.topic(), partition_, offset, queue_.get()) != 0)
        fault_ = rd_kafka_err2str(rd_kafka_last_error());
}

void PartitionReader::start_search() {
    is_in_doubt_ = false;
    searched_from_ = position().offset;
    if (searched_from_ == ReadPosition::from_start) return fetch_from(RD_KAFKA_OFFSET_BEGINNING);
    follow(search_.emplace(position_, hooks_.own_time).begin());
}

bool PartitionReader::follow(const PlaceSearch::Step& step) {
    if (step.fetch_from) fetch_from(*step.fetch_from);
    if (!step.is_found || !search_) return false;
    skipped_ += search_->deleted();
    if (search_->has_log_changed())
        spdlog::error(
            "partition {} of {} was cut short or made anew after it had been read to offset {}; it goes on at {}",
            partition_, client_.topic_name(), searched_from_, offset());
    else if (search_->deleted() > 0)
        spdlog::error("partition {} of {} no longer has offset {}; it is read from its start, at {}", partition_,
                      client_.topic_name(), searched_from_, offset());
    search_.reset();
    return true;
}

const rd_kafka_message_t* PartitionReader::peek(int patience_ms) {
    while (!head_) {
        Kafka<rd_kafka_message_t> event(rd_kafka_consume_queue(queue_.get(), std::exchange(patience_ms, 0)));
        if (!event) break;
        take(std::move(event));
    }
    // Only now, since the messages that were fetched may be the last copies.
    if (!head_ && is_in_doubt_ && !search_) start_search();
    return head_.get();
}

void PartitionReader::take(Kafka<rd_kafka_message_t> event) {
    const rd_kafka_resp_err_t code = event->err;
    const bool is_end = code == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    is_at_end_ = false;
    if (code == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) return take_reset(rd_kafka_message_errstr(event.get()));
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR && !is_end) {
        fault_ = fmt::format("partition {}: {}", partition_, rd_kafka_err2str(code));
        return;
    }
    fault_.clear();
    next_fetch_ = event->offset + (is_end ? 0 : 1);
    if (search_ && !follow(is_end ? search_->on_end(event->offset) : search_->on_message(*event))) return;
    position_.offset = event->offset;
    is_at_end_ = is_end;
    if (!is_end) head_ = std::move(event);
}

// librdkafka has stopped fetching. It may only have failed to find the start or the end.
void PartitionReader::take_reset(std::string_view why) {
    if (!search_)
        start_search();
    else if (why.find(rd_kafka_err2str(RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE)) != std::string_view::npos)
        follow(search_->on_out_of_range());
    else
        fetch_from(next_fetch_.value_or(RD_KAFKA_OFFSET_BEGINNING));
}

void PartitionReader::pop() {
    position_.offset = head_->offset + 1;
    position_.trail.add(*head_);
    last_ = std::move(head_);
}

void PartitionReader::set_reachable(bool is_reachable) {
    if (std::exchange(is_reachable_, is_reachable) && !is_reachable) is_in_doubt_ = true;
}

const ReadPosition& PartitionReader::position() {
    if (const auto last = std::move(last_)) position_.trail.last_reading = hooks_.own_time(*last);
    return position_;
}

}  // namespace decant
