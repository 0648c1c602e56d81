// Readings that `decant send` has decoded, and passes on as JSON under their declared names.
#pragma once

#include "daemon/runtime/dataflow.h"
#include "engine/formats/format.h"

namespace decant {

class Feed final : private DataflowProxy {
public:
    // The stream must exist.
    Feed(Dataflow& dataflow, const std::string& stream)
        : DataflowProxy(dataflow),
          stream_(dataflow.catalog().streams.at(stream)),
          builder_(as_decoded(*stream_)),
          decoder_(make_decoder({.format = Format::json,
                                 .stream = stream_->name,
                                 .relayed = true,
                                 .delivery = dataflow.new_delivery() | delivery::connection},
                                *this)) {}

    void receive(std::string_view bytes) {
        decoder_->feed(bytes);
        dataflow().publish_events();
    }

    [[nodiscard]] size_t held_bytes() const { return decoder_->held_bytes(); }

    void abandon(const std::string& why) {
        decoder_->abandon(why);
        dataflow().publish_events();
    }

    // Fails if the stream was dropped on the way.
    Status finish() {
        decoder_->finish(Decoder::Ending::may_be_cut);
        dataflow().publish_events();
        if (builder(stream_->name) != nullptr) return Ok{};
        return Error{"unknown_stream", stream_->name + " was dropped while it was being fed"};
    }

private:
    // FROM, FORMAT, MISSING and SHIFT have been applied by the sender.
    static std::shared_ptr<const StreamSpec> as_decoded(const StreamSpec& stream) {
        auto plain = std::make_shared<StreamSpec>(stream);
        plain->time_spelling = {};
        plain->shift = nullptr;
        for (InputColumn& input : plain->inputs) input = {input.column, {stream.schema.name_of(input.column)}};
        return plain;
    }

    RowBuilder* builder(std::string_view stream) override {
        const RowBuilder* running = dataflow().builder(stream);
        return running != nullptr && running->spec() == stream_ ? &builder_ : nullptr;
    }

    std::shared_ptr<const StreamSpec> stream_;
    RowBuilder builder_;
    std::unique_ptr<Decoder> decoder_;
};

}  // namespace decant
