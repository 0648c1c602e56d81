#include "daemon/connectors/socket/sources.h"

#include <map>

#include "engine/base/limits.h"
#include "engine/formats/format.h"

namespace decant {
namespace {

std::unique_ptr<Decoder> decoder_for(DecodeOptions options, const std::string& origin, Runtime& runtime) {
    options.origin = origin;
    return make_decoder(std::move(options), runtime);
}

class SourceSession final : public Session {
public:
    SourceSession(const DecodeOptions& options, Link& link, Runtime& runtime)
        : link_(link), runtime_(runtime), decoder_(decoder_for(options, link.peer(), runtime)) {}

    void receive(std::string_view bytes) override {
        decoder_->feed(bytes);
        runtime_.publish_events();
    }

    void end_of_input() override {
        decoder_->finish(Decoder::Ending::may_be_cut);
        runtime_.publish_events();
        link_.finish();
    }

private:
    Link& link_;
    Runtime& runtime_;
    std::unique_ptr<Decoder> decoder_;
};

class DatagramSource final : private DecodeTarget {
public:
    DatagramSource(DecodeOptions options, Runtime& runtime) : options_(std::move(options)), runtime_(runtime) {}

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
        runtime_.publish_events();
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

    RowBuilder* builder(std::string_view stream) override { return runtime_.builder(stream); }
    void take(const RowBuilder& builder, const Batch& rows) override { runtime_.take(builder, rows); }
    void pass_on(const std::string& sink, const Unmatched& messages) override { runtime_.pass_on(sink, messages); }
    [[nodiscard]] Time arrival() const override { return runtime_.arrival(); }
    // Only now is the sender spelled out.
    void reject_line(std::string_view stream, const Problem& problem, std::string_view raw) override {
        runtime_.reject_line(stream, {problem.reason, reading_->sender_text() + ": " + problem.detail}, raw);
    }

    DecodeOptions options_;
    Runtime& runtime_;
    std::map<std::string, Sender> senders_;
    uint64_t turns_ = 0;
    std::string last_name_;
    const Datagram* reading_ = nullptr;
};

}  // namespace

void push_if_there(Runtime& runtime, const std::shared_ptr<const StreamSpec>& stream, const Batch& rows) {
    const RowBuilder* builder = runtime.builder(stream->name);
    if (builder != nullptr && builder->spec() == stream) return runtime.push(stream->name, rows);
    for (size_t row = 0; row < rows.size(); ++row)
        runtime.reject_line(stream->name, {Reason::unknown_stream, "the stream was dropped"}, {});
}

std::shared_ptr<Session> make_source_session(const DecodeOptions& options, Link& link, Runtime& runtime) {
    return std::make_shared<SourceSession>(options, link, runtime);
}

Network::DatagramHandler make_datagram_source(const DecodeOptions& options, Runtime& runtime) {
    return std::bind_front(&DatagramSource::receive, std::make_shared<DatagramSource>(options, runtime));
}

}  // namespace decant
