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
    // The server's end.
    explicit TlsChannel(const TlsContext& context);
    // The client's end, which accepts only a certificate for `host`.
    TlsChannel(const TlsContext& context, const std::string& host);

    // Advances the handshake, and appends the decrypted bytes to `plain`, also if it then fails.
    Status decrypt(std::string_view from_peer, std::string& plain);
    // Only once the channel is established.
    void encrypt(std::string_view plain);
    void shutdown();
    // The bytes to send to the peer. `decrypt`, `encrypt` and `shutdown` can each add some.
    std::string take_output();

    [[nodiscard]] bool is_established() const;
    [[nodiscard]] bool peer_has_ended() const;

private:
    std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
};

}  // namespace decant
