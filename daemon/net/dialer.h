// A connection that this program opens. Every call blocks.
#pragma once

#include "daemon/io/descriptor.h"
#include "daemon/net/tls.h"

namespace decant {

class Dialed {
public:
    // With `patience`, a call fails once the peer has done nothing for so long.
    static Result<Dialed> connect(const Address& address, const TlsConfig& tls, Duration patience = 0);

    Status send(std::string_view bytes);
    void stop_sending();
    // Adds at least a byte, unless the peer has closed.
    Status receive(std::string& bytes);
    // Until the peer's machine has all that was sent.
    Status await_receipt(Duration patience);
    // Drops what the peer has sent.
    bool is_closed_by_peer(Duration wait = 0);

private:
    explicit Dialed(Descriptor socket) : socket_(std::move(socket)) {}

    Status write(std::string_view bytes);
    // False at the end.
    Result<bool> read_once(std::string& plain);

    Descriptor socket_;
    std::unique_ptr<TlsChannel> tls_;
    std::string early_;  // What came with the handshake.
};

}  // namespace decant
