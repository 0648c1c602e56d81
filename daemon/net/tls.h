// TLS with no sockets: bytes in, bytes out. OpenSSL stays behind this header.
#pragma once

#include <memory>

#include "config/config.h"

struct ssl_ctx_st;
struct ssl_st;

namespace decant {

using TlsContext = std::shared_ptr<ssl_ctx_st>;

Result<TlsContext> tls_for_server(const TlsConfig& config);
Result<TlsContext> tls_for_client(const TlsConfig& config);

class TlsChannel {
public:
    // A server's side.
    explicit TlsChannel(const TlsContext& context);
    // A client's, which takes no certificate but one for `host`.
    TlsChannel(const TlsContext& context, const std::string& host);

    // Adds to `plain` what the peer has said, also if it then fails.
    Status take_in(std::string_view from_peer, std::string& plain);
    // Once it is established.
    void say(std::string_view plain);
    void say_goodbye();
    // After any of those three.
    std::string take_for_peer();

    [[nodiscard]] bool is_established() const;
    [[nodiscard]] bool peer_has_ended() const;

private:
    std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
};

}  // namespace decant
