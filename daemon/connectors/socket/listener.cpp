#include "daemon/connectors/socket/listener.h"

#include <set>
#include <spdlog/spdlog.h>

#include "daemon/connectors/socket/datagram_input.h"
#include "daemon/control/control_session.h"
#include "daemon/net/protocol_guard.h"
#include "daemon/net/tls_session.h"

namespace decant {
namespace {

// The network shares it, so it lasts as long as any connection that it has accepted.
class Listener final : public Source, public std::enable_shared_from_this<Listener> {
public:
    Listener(ListenerSpec spec, SourceHost& host) : spec_(std::move(spec)), host_(host) {}

    Status listen() {
        const auto self = shared_from_this();
        const auto take = [self](std::span<const Datagram> datagrams) { self->datagrams_->receive(datagrams); };
        const auto traffic = spec_.purpose == readings ? Network::Traffic::readings : Network::Traffic::statements;
        DECANT_LET(port, spec_.address.kind == Address::Kind::udp
                             ? host_.network.receive(spec_.address, take)
                             : host_.network.accept(spec_.address, traffic, std::bind_front(&Listener::accept, self)));
        port_ = port;
        return Ok{};
    }

    void update(const SourceSpec& spec) override {
        ListenerSpec wanted = dynamic_cast<const ListenerSpec&>(spec);
        if (reads_alike(spec_.decode, wanted.decode) && spec_.tls.is_on == wanted.tls.is_on) {
            wanted.decode = spec_.decode;  // Its decoders add to the count of passed-over messages that is in these.
        } else {
            host_.network.hang_up(*port_);
            datagrams_ = std::make_unique<DatagramInput>(wanted.decode, host_.dataflow, host_.decoders.gatherer);
        }
        spec_ = std::move(wanted);
        if (std::exchange(is_announced_, true)) return;
        if (spec_.purpose == readings)
            spdlog::info("readings on {}, as {}", port_->address.text(), protocol());
        else
            spdlog::info("{} on {}", protocol(), port_->address.text());
    }

    void close() override { host_.network.close(*port_); }

    [[nodiscard]] Json report() const override {
        const DecodeOptions& decode = spec_.decode;
        return {{"listen", port_->address.text()},
                {"format", protocol()},
                {"stream", text_or_null(decode.stream)},
                {"connections", port_->connections},
                {"bytes", port_->bytes},
                {"refused", port_->refused},
                {"denied", denied_ + misdirected_},
                {"dropped", port_->dropped},
                {"passed_over", decode.selection.filtered_out ? *decode.selection.filtered_out : 0}};
    }

private:
    using enum ListenerSpec::Purpose;

    [[nodiscard]] std::string protocol() const {
        if (spec_.purpose == readings) return format_name(spec_.decode.format);
        return spec_.purpose == http ? "http" : "control";
    }

    std::shared_ptr<Session> accept(Link& link) {
        if (!spec_.tls_context) return make_session(link);
        return std::make_shared<TlsSession>(spec_.tls_context, link, std::bind_front(&Listener::make_session, this),
                                            denied_);
    }

    std::shared_ptr<Session> make_session(Link& link) {
        if (spec_.purpose == http) return make_http_session(host_.http, spec_.decode, link, denied_);
        return make_protocol_guard({spec_.purpose == control, std::bind_front(&Listener::note_misdirected, this)}, link,
                                   make_plain_session(link));
    }

    void note_misdirected(const Link& link, std::string_view why) {
        ++misdirected_;
        if (logged_.emplace(why).second)
            spdlog::warn("{} turns {} away: {}; SHOW SOURCES counts such connections", port_->address.text(),
                         link.peer(), why);
    }

    std::shared_ptr<Session> make_plain_session(Link& link) {
        if (spec_.purpose == control)
            return make_auth_session({host_.tokens, std::bind_front(&Tokens::role_of, &host_.tokens),
                                      std::bind_front(make_control_session, std::cref(host_.control)), true},
                                     link, denied_);
        const auto writer = [this](std::string_view secret) -> std::optional<Role> {
            if (spec_.is_open || host_.tokens.role_of(secret) >= Role::write) return Role::write;
            return std::nullopt;
        };
        const auto admit = [this](Link& inner, Role /*role*/) {
            return host_.decoders.make_session(spec_.decode, inner);
        };
        return make_auth_session({host_.tokens, writer, admit}, link, denied_);
    }

    ListenerSpec spec_;
    SourceHost& host_;
    std::unique_ptr<DatagramInput> datagrams_ =
        std::make_unique<DatagramInput>(spec_.decode, host_.dataflow, host_.decoders.gatherer);
    const Network::Port* port_ = nullptr;
    uint64_t denied_ = 0;       // Clients that were turned away for their token, origin or TLS.
    uint64_t misdirected_ = 0;  // Clients that spoke another protocol.
    std::set<std::string> logged_;
    bool is_announced_ = false;
};

}  // namespace

Status ListenerSpec::load() {
    if (!tls.is_on) return Ok{};
    DECANT_LET(context, tls_for_server(tls));
    tls_context = context;
    return Ok{};
}

Result<std::shared_ptr<Source>> ListenerSpec::open(SourceHost& host) const {
    const auto listener = std::make_shared<Listener>(*this, host);
    DECANT_TRY(listener->listen());
    return {listener};
}

}  // namespace decant
