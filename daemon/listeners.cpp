#include "daemon/listeners.h"

#include <spdlog/spdlog.h>

#include "daemon/connectors/socket/sources.h"
#include "daemon/net/auth_session.h"
#include "daemon/net/tls_session.h"

namespace decant {

Result<std::vector<Listeners::Wish>> Listeners::wishes_of(const Config& config) {
    std::vector<Wish> wishes{{Purpose::control, {config.control, {}, config.control_tls}}};
    for (const SourceConfig& source : config.sources) wishes.push_back({Purpose::readings, source});
    if (config.http) wishes.push_back({Purpose::http, {config.http->listen, config.http->writes, config.http->tls}});
    // The files of clients are read at each connection, but a fault in them must show now.
    for (const MqttSourceConfig& source : config.subscriptions)
        if (source.broker.tls.is_on) DECANT_TRY(tls_for_client(source.broker.tls));
    for (const SinkConfig& sink : config.sinks)
        if (sink.remote.tls.is_on) DECANT_TRY(tls_for_client(sink.remote.tls));
    for (Wish& wish : wishes) {
        if (!wish.source.tls.is_on) continue;
        DECANT_LET(tls, tls_for_server(wish.source.tls));
        wish.tls = tls;
    }
    return wishes;
}

std::string Listeners::kind_of(const Wish& wish) {
    if (wish.purpose == Purpose::readings) return format_name(wish.source.decode.format);
    return wish.purpose == Purpose::http ? "http" : "control";
}

std::optional<Address> Listeners::http_address() const {
    const Entrance& last = *entrances_.back();
    return last.wish.purpose == Purpose::http ? std::optional(last.port->address) : std::nullopt;
}

Status Listeners::check(const Config& config) {
    DECANT_TRY(wishes_of(config));
    return Ok{};
}

Status Listeners::follow(const Config& config) {
    DECANT_LET(wishes, wishes_of(config));
    Entrances unwanted = entrances_;
    Entrances wanted;
    for (const Wish& wish : wishes) {
        const auto old = std::ranges::find_if(unwanted, [&](const auto& entrance) {
            return entrance->wish.purpose == wish.purpose && entrance->wish.source.listen == wish.source.listen;
        });
        const auto entrance = old != unwanted.end() ? *old : open(wish);
        if (!entrance) {
            for (const auto& opened : wanted)
                if (std::ranges::count(entrances_, opened) == 0) network_.close(*opened->port);
            return entrance.error();
        }
        wanted.push_back(*entrance);
        std::erase(unwanted, *entrance);
    }

    if (!entrances_.empty()) network_.catch_up();
    for (const auto& entrance : unwanted) network_.close(*entrance->port);
    for (size_t i = 0; i < wanted.size(); ++i) {
        refit(*wanted[i], wishes[i]);
        if (std::ranges::count(entrances_, wanted[i]) > 0) continue;
        const std::string address = wanted[i]->port->address.text();
        if (wishes[i].purpose != Purpose::readings)
            spdlog::info("{} on {}", kind_of(wishes[i]), address);
        else
            spdlog::info("readings on {}, as {}", address, kind_of(wishes[i]));
    }
    entrances_ = wanted;
    start_decoding_threads(config.workers / 2);
    tokens_.replace(config.tokens);
    http_.hosts = config.http ? config.http->hosts : std::vector<std::string>();
    network_.review_sessions();
    return Ok{};
}

Result<std::shared_ptr<Listeners::Entrance>> Listeners::open(const Wish& wish) {
    const auto entrance = std::make_shared<Entrance>(Entrance{wish});
    const Address& address = wish.source.listen;
    entrance->take_datagram = make_datagram_source(wish.source.decode, control_.runtime.dataflow);
    const auto take = [entrance](std::span<const Datagram> datagrams) { entrance->take_datagram(datagrams); };
    const auto make_session = [this, entrance](Link& link) {
        const SessionMaker inner = std::bind_front(&Listeners::greet, this, std::ref(*entrance));
        return entrance->wish.tls ? make_tls_session(entrance->wish.tls, link, inner, entrance->denied) : inner(link);
    };
    const auto traffic = wish.purpose == Purpose::readings ? Network::Traffic::readings : Network::Traffic::statements;
    DECANT_LET(port, address.kind == Address::Kind::udp ? network_.receive(address, take)
                                                        : network_.accept(address, traffic, make_session));
    entrance->port = port;
    return entrance;
}

void Listeners::start_decoding_threads(size_t count) {
    while (decoding_threads_.size() < count)
        decoding_threads_.push_back(std::make_shared<DecodingThread>(network_, control_.runtime.dataflow));
    network_.set_backlog({[this] { return std::ranges::any_of(decoding_threads_, &DecodingThread::is_busy); },
                          [this] {
                              for (const auto& thread : decoding_threads_) thread->catch_up();
                          }});
}

void Listeners::refit(Entrance& entrance, const Wish& wish) {
    if (!reads_alike(entrance.wish.source.decode, wish.source.decode) ||
        entrance.wish.source.tls.is_on != wish.source.tls.is_on) {
        network_.hang_up(*entrance.port);
        entrance.take_datagram = make_datagram_source(wish.source.decode, control_.runtime.dataflow);
        entrance.wish = wish;
    }
    // Its decoders hold the count that goes with these.
    const DecodeOptions decode = entrance.wish.source.decode;
    entrance.wish = wish;
    entrance.wish.source.decode = decode;
    if (wish.purpose == Purpose::http) http_.writes = decode;
}

std::shared_ptr<Session> Listeners::greet(Entrance& entrance, Link& link) {
    if (entrance.wish.purpose == Purpose::http) return make_http_session(http_, link, entrance.denied);
    if (entrance.wish.purpose == Purpose::control)
        return make_auth_session({tokens_, [this](std::string_view secret) { return tokens_.role_of(secret); },
                                  std::bind_front(make_control_session, std::cref(control_)), true},
                                 link, entrance.denied);
    const auto writer = [this, &entrance](std::string_view secret) -> std::optional<Role> {
        if (entrance.wish.source.is_open || tokens_.role_of(secret) >= Role::write) return Role::write;
        return std::nullopt;
    };
    const auto let_in = [this, &entrance](Link& inner, Role /*role*/) {
        const DecodeOptions& options = entrance.wish.source.decode;
        if (decoding_threads_.empty()) return make_source_session(options, inner, control_.runtime.dataflow);
        return decoding_threads_[connections_++ % decoding_threads_.size()]->make_session(options, inner);
    };
    return make_auth_session({tokens_, writer, let_in}, link, entrance.denied);
}

Json Listeners::report() const {
    Json rows = Json::array();
    // Control comes last: a feed is a source too, and its refusals must show.
    for (size_t i = 1; i <= entrances_.size(); ++i) {
        const Entrance& entrance = *entrances_[i % entrances_.size()];
        const Network::Port& port = *entrance.port;
        const DecodeOptions& decode = entrance.wish.source.decode;
        rows.push_back({{"listen", port.address.text()},
                        {"format", kind_of(entrance.wish)},
                        {"stream", decode.stream.empty() ? Json() : Json(decode.stream)},
                        {"connections", port.connections},
                        {"bytes", port.bytes},
                        {"refused", port.refused},
                        {"denied", entrance.denied},
                        {"dropped", port.dropped},
                        {"passed_over", decode.picking.passed_over ? *decode.picking.passed_over : 0}});
    }
    return rows;
}

}  // namespace decant
