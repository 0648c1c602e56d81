// Readings that arrive over UDP.
#pragma once

#include <map>

#include "daemon/net/datagrams.h"
#include "daemon/runtime/backlog_gatherer.h"
#include "engine/base/limits.h"
#include "engine/formats/format.h"

namespace decant {

class DatagramInput final : private DataflowProxy {
public:
    DatagramInput(DecodeOptions options, Dataflow& dataflow, BacklogGatherer& gatherer)
        : DataflowProxy(dataflow), options_(std::move(options)), gatherer_(gatherer) {}

    void receive(std::span<const Datagram> datagrams) {
        Decoder* last = nullptr;
        for (const Datagram& datagram : datagrams) {
            // One sender's CSV header or SenML base says nothing about another's rows.
            const std::string_view name = format_spec(options_.format).stateful_decoder ? datagram.sender : "";
            if (last != nullptr && name != last_name_) std::exchange(last, nullptr)->hand_over();
            if (last == nullptr) last = &decoder_of(last_name_ = name);
            reading_ = &datagram;
            last->feed_message(datagram.lines);
        }
        if (last != nullptr) last->hand_over();
        dataflow().publish_events();
    }

private:
    struct Sender {
        std::unique_ptr<Decoder> decoder;
        uint64_t last_heard = 0;
    };

    Decoder& decoder_of(const std::string& name) {
        if (senders_.size() >= limits::connections && !senders_.contains(name))
            std::erase_if(senders_, [&](const auto& other) {
                return turns_ - other.second.last_heard > limits::connections / 2;
            });
        Sender& sender = senders_[name];
        sender.last_heard = ++turns_;
        if (!sender.decoder) sender.decoder = make_decoder(options_, *this);
        return *sender.decoder;
    }

    void take(const RowBuilder& builder, const Batch& rows) override { gatherer_.take(builder.spec(), rows); }

    // The sender's address is formatted only for a reject.
    void reject_line(std::string_view stream, const Problem& problem, std::string_view raw) override {
        Problem placed = problem;
        placed.detail.insert(0, reading_->sender_text() + ": ");
        dataflow().reject_line(stream, placed, raw);
    }

    DecodeOptions options_;
    BacklogGatherer& gatherer_;
    std::map<std::string, Sender> senders_;
    uint64_t turns_ = 0;
    std::string last_name_;
    const Datagram* reading_ = nullptr;
};

}  // namespace decant
