#include "daemon/connect/sources.h"

#include <map>

#include "engine/base/limits.h"

namespace decant {
namespace {

std::unique_ptr<Decoder> decoder_for(DecodeOptions options, const std::string& origin, Runtime& runtime) {
    options.origin = origin;
    return Decoder::make(std::move(options), runtime);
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

// A decoder for each sender, since one's CSV header says nothing about another's rows.
class DatagramSource {
public:
    DatagramSource(DecodeOptions options, Runtime& runtime) : options_(std::move(options)), runtime_(runtime) {}

    void receive(const Address& address, std::string_view datagram) {
        const std::string name = address.text();
        if (senders_.size() >= limits::connections && !senders_.contains(name))
            std::erase_if(senders_, [&](const auto& other) {
                return datagrams_ - other.second.last_heard > limits::connections / 2;
            });
        Sender& sender = senders_[name];
        sender.last_heard = ++datagrams_;
        if (!sender.decoder) sender.decoder = decoder_for(options_, name, runtime_);
        sender.decoder->feed(datagram);
        sender.decoder->finish(Decoder::Ending::whole);
        runtime_.publish_events();
    }

private:
    struct Sender {
        std::unique_ptr<Decoder> decoder;
        uint64_t last_heard = 0;
    };

    DecodeOptions options_;
    Runtime& runtime_;
    std::map<std::string, Sender> senders_;
    uint64_t datagrams_ = 0;
};

}  // namespace

std::shared_ptr<Session> make_source_session(const DecodeOptions& options, Link& link, Runtime& runtime) {
    return std::make_shared<SourceSession>(options, link, runtime);
}

Network::DatagramHandler make_datagram_source(const DecodeOptions& options, Runtime& runtime) {
    return std::bind_front(&DatagramSource::receive, std::make_shared<DatagramSource>(options, runtime));
}

}  // namespace decant
