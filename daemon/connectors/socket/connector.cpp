// The settings of the ports that listen, and sinks over TCP and UDP.
#include "daemon/connectors/registry.h"
#include "daemon/connectors/socket/listener.h"
#include "daemon/net/client_socket.h"
#include "lang/lexis.h"

namespace decant {
namespace {

class SocketOutlet final : public Outlet {
public:
    explicit SocketOutlet(Remote remote) : remote_(std::move(remote)) {}

    Result<Receipt> deliver(const Chunk& chunk) override {
        const bool is_udp = remote_.address.kind == Address::Kind::udp;
        if (socket_ && !is_udp && !socket_->watch(0)) socket_.reset();
        const bool is_new = !socket_;
        if (is_new) {
            DECANT_LET(socket, ClientSocket::connect(remote_.address, remote_.tls, outlet_patience));
            socket_ = std::move(socket);
            has_taken_rows_ = is_half_closed_ = false;
        }
        const bool has_just_ended = !is_new && socket_->peer_has_ended() && !is_half_closed_;
        Result<Receipt> receipt =
            is_udp ? send_datagrams(chunk) : send_stream(chunk, is_new, !has_taken_rows_ || has_just_ended);
        if (receipt) return receipt;
        socket_.reset();
        // A receiver that has closed an idle connection is not at fault.
        return has_just_ended ? deliver(chunk) : receipt;
    }

private:
    // A receiver that has read the rows and closed, as a daemon does to a bad token, looks like one that has closed
    // only its own half. Only a further byte tells them apart, since a receiver that is gone answers it with a reset.
    // So while `is_in_doubt`, the last byte waits a little.
    Result<Receipt> send_stream(const Chunk& chunk, bool is_new, bool is_in_doubt) {
        constexpr Duration time_to_close = 200 * millisecond;
        if (is_new && !remote_.password.empty())
            DECANT_TRY(socket_->send("AUTH " + string_literal(remote_.password) + ";\n"));
        if (is_new || chunk.header != header_) DECANT_TRY(socket_->send(header_ = chunk.header));
        std::string_view rest = chunk.lines;
        if (is_in_doubt && !rest.empty()) {
            DECANT_TRY(socket_->send(rest.substr(0, rest.size() - 1)));
            rest.remove_prefix(rest.size() - 1);
            DECANT_TRY(socket_->await_acknowledgement());
            DECANT_TRY(socket_->watch(time_to_close));
            is_half_closed_ = socket_->peer_has_ended();
            has_taken_rows_ = true;
        }
        DECANT_TRY(socket_->send(rest));
        DECANT_TRY(socket_->await_acknowledgement());
        return Receipt{};
    }

    Result<Receipt> send_datagrams(const Chunk& chunk) {
        constexpr size_t unfragmented_bytes = 1'400;
        constexpr size_t most_bytes = 65'507;
        uint64_t refused = 0;
        std::string rows;
        const auto send = [&] { return rows.empty() ? Ok{} : socket_->send(chunk.header + std::exchange(rows, {})); };
        for (const std::string_view row : rows_of(chunk)) {
            if (chunk.header.size() + rows.size() + row.size() > unfragmented_bytes) DECANT_TRY(send());
            if (chunk.header.size() + row.size() > most_bytes)
                ++refused;
            else
                rows += row;
        }
        DECANT_TRY(send());
        return Receipt{refused};
    }

    Remote remote_;
    std::unique_ptr<ClientSocket> socket_;
    std::string header_;
    bool has_taken_rows_ = false;  // A connection's first chunk may have none.
    bool is_half_closed_ = false;  // The receiver has taken rows after the end of its own output.
};

Status read_socket_sink(const ConnectorSettings& from, SinkConfig& sink) {
    DECANT_TRY(from.read_remote(sink));
    sink.make_outlet = [](const SinkConfig& config) { return std::make_unique<SocketOutlet>(config.remote); };
    return sink.remote.address.kind == Address::Kind::udp ? check_absent(from.settings, {"tls", "password"}, "TCP")
                                                          : Ok{};
}

Status read_listener(const ConnectorSettings& from) {
    const auto& [item, settings, values, config, scheme] = from;
    DECANT_LET(address, values.address(settings.at("listen")));
    const bool any_free_port = address.port == 0 && address.kind != Address::Kind::local;
    if (!any_free_port && std::ranges::count(from.earlier<ListenerSpec>(), address, &ListenerSpec::address) > 0)
        return settings.at("listen").error("another source already listens on " + address.text());
    const auto spec = std::make_shared<ListenerSpec>(ListenerSpec::Purpose::readings, address);
    DECANT_TRY(values.optional(settings, "tls", spec->tls));
    DECANT_TRY(values.optional(settings, "open", spec->is_open));
    if (address.kind == Address::Kind::udp && spec->tls.is_on) return settings.at("tls").error("UDP has no TLS");
    if (address.kind == Address::Kind::udp && !config.tokens.empty() && !spec->is_open)
        return settings.at("listen").error("UDP cannot carry a token", "add open: true to let anybody write to it");
    config.sources.push_back(spec);
    return from.read_decoding(spec->decode);
}

// Ports are opened in this order, so a second daemon with the same config fails on its control port.
void add_own_ports(DaemonConfig& config) {
    using enum ListenerSpec::Purpose;
    config.sources.insert(config.sources.begin(),
                          std::make_shared<ListenerSpec>(control, config.control, config.control_tls));
    if (!config.http) return;
    config.sources.push_back(std::make_shared<ListenerSpec>(http, config.http->listen, config.http->tls));
    config.sources.back()->decode = config.http->writes;
}

}  // namespace

Connector socket_connector() {
    return {.title = "sockets",
            .schemes = {{"tcp://", "tls://"}, {"udp://"}},
            .source_keys = {"listen", "open", "tls"},
            .read_source = read_listener,
            .sink_keys = {"password", "tls"},
            .read_sink = read_socket_sink,
            .finish = add_own_ports};
}

}  // namespace decant
