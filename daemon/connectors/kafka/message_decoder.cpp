#include "daemon/connectors/kafka/message_decoder.h"

#include "engine/formats/format.h"

namespace decant {
namespace {

DecodeOptions uncounted(DecodeOptions options) {
    options.selection.filtered_out = nullptr;
    return options;
}

}  // namespace

void MessageDecoder::decode(const rd_kafka_message_t& message, std::string origin) {
    // A CSV decoder would remember a header, and a SenML decoder a base.
    if (!decoder_ || format_spec(options_.format).stateful_decoder) decoder_ = make_decoder(options_, target_);
    decoder_->label(std::move(origin), {});
    decoder_->feed(payload_of(message));
    decoder_->finish(Decoder::Ending::whole);
}

TimeProbe::TimeProbe(DecodeOptions options, Dataflow& dataflow)
    : DataflowProxy(dataflow), decoder_(uncounted(std::move(options)), *this) {}

TimeProbe::Finding TimeProbe::look_at(const rd_kafka_message_t& message) {
    std::erase_if(builders_, [&](const auto& own) {
        const RowBuilder* real = dataflow().builder(own.first);
        return real == nullptr || real->spec() != own.second.spec();
    });
    for (auto& [name, own] : builders_) own.shrink_to(dataflow().streams().at(name)->gate.sensors());
    decoder_.decode(message, {});
    return std::exchange(found_, {});
}

Time TimeProbe::own_time_of(const rd_kafka_message_t& message) {
    wants_own_time_ = true;
    const Time time = look_at(message).time;
    wants_own_time_ = false;
    return time;
}

RowBuilder* TimeProbe::builder(std::string_view stream) {
    const RowBuilder* real = dataflow().builder(stream);
    return real == nullptr ? nullptr : &builders_.try_emplace(real->spec()->name, real->spec()).first->second;
}

void TimeProbe::take(const RowBuilder& builder, const Batch& rows) {
    if (wants_own_time_ && builder.time_slots().empty()) return;
    if (found_.time == min_time) found_ = {rows.times.front(), builder.spec()->timing.replay};
}

}  // namespace decant
