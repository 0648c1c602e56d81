// The ports that a config asks for. They change all together, or not at all.
#pragma once

#include "daemon/connectors/socket/decoding_thread.h"
#include "daemon/control/control_session.h"
#include "daemon/http/session.h"
#include "daemon/net/network.h"
#include "daemon/net/tls.h"

namespace decant {

class Listeners {
public:
    // Both must outlive it.
    Listeners(Network& network, const ControlContext& control) : network_(network), control_(control) {}

    // As far as can be done without listening.
    static Status check(const Config& config);
    // A port that stays keeps its connections, unless they are now to be read otherwise.
    Status follow(const Config& config);

    [[nodiscard]] const Address& control_address() const { return entrances_.front()->port->address; }
    [[nodiscard]] std::optional<Address> http_address() const;
    // The rows of SHOW SOURCES.
    [[nodiscard]] Json report() const;

private:
    enum class Purpose : uint8_t { control, http, readings };

    struct Wish {
        Purpose purpose;
        SourceConfig source;
        TlsContext tls{};
    };

    struct Entrance {
        Wish wish;
        const Network::Port* port = nullptr;
        Network::DatagramHandler take_datagram{};
        uint64_t denied = 0;
    };
    using Entrances = std::vector<std::shared_ptr<Entrance>>;

    static std::string kind_of(const Wish& wish);
    static Result<std::vector<Wish>> wishes_of(const Config& config);
    Result<std::shared_ptr<Entrance>> open(const Wish& wish);
    void start_decoding_threads(size_t count);
    void refit(Entrance& entrance, const Wish& wish);
    std::shared_ptr<Session> greet(Entrance& entrance, Link& link);

    Network& network_;
    const ControlContext& control_;
    Tokens tokens_;
    HttpContext http_{control_, tokens_};
    Entrances entrances_;
    std::vector<std::shared_ptr<DecodingThread>> decoding_threads_;
    size_t connections_ = 0;
};

}  // namespace decant
