// A connection that this program opens. Every call blocks, and Asio stays behind this header.
#pragma once

#include "daemon/net/tls.h"

namespace decant {

class ClientSocket {
public:
    // With a `timeout`, a call fails once the peer has done nothing for so long.
    static Result<std::unique_ptr<ClientSocket>> connect(const Address& address, const TlsConfig& tls,
                                                         Duration timeout = 0);
    virtual ~ClientSocket() = default;

    // Over UDP this is one datagram, and the only call that applies.
    virtual Status send(std::string_view bytes) = 0;
    virtual void stop_sending() = 0;
    // Appends at least a byte, unless the peer has closed.
    virtual Status receive(std::string& bytes) = 0;
    // Waits until the peer's machine has acknowledged all that was sent.
    virtual Status await_acknowledgement() = 0;
    // Discards what the peer sends for so long, and fails if it resets the connection.
    virtual Status watch(Duration wait) = 0;
    // The peer sends no more. It may be gone, or may have closed only its own half.
    [[nodiscard]] virtual bool peer_has_ended() const = 0;
};

}  // namespace decant
