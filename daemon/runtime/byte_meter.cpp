#include "daemon/runtime/byte_meter.h"

namespace decant {

void ByteMeter::remove(const std::shared_ptr<Subscriber>& sink) {
    std::erase_if(sinks_, [&](const Sink& one) { return one.subscriber.lock() == sink; });
}

void ByteMeter::forget_columns() {
    stand_in_.encoder.reset();
    for (Sink& sink : sinks_) sink.encoder.reset();
}

void ByteMeter::resize_windows(const Schema& schema) {
    for (const Sink& sink : sinks_)
        if (sink.encoder) sink.encoder->resize_windows(schema);
}

bool ByteMeter::takes_revisions() const {
    return std::ranges::any_of(sinks_, [](const Sink& sink) { return sink.options.revisions != Revisions::none; });
}

double ByteMeter::size_of(const Plan& plan, const Schema& schema, const Batch& batch, size_t row, Time now) {
    text_.clear();
    for (Sink& sink : sinks_.empty() ? std::span(&stand_in_, 1) : std::span(sinks_)) {
        if (!sink.encoder) {
            sink.encoder = Encoder::make(schema, plan.level, sink.options);
            text_ += sink.encoder->header();
        }
        if (batch.states[row] == RowState::unwanted) sink.encoder->skip_row(batch, row, text_);
        if (batch.kept(row) && (batch.revisions[row] == 0 || sink.options.revisions != Revisions::none))
            sink.encoder->encode_row(batch, row, now, text_);
    }
    return static_cast<double>(text_.size());
}

double ByteMeter::advance(const Progress& progress) {
    text_.clear();
    for (const Sink& sink : sinks_)
        if (sink.encoder) sink.encoder->advance(progress.watermark, progress.flush, text_);
    return static_cast<double>(text_.size());
}

}  // namespace decant
