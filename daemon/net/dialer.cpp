// On plain sockets, since the blocking calls of Asio cannot time out.
#include "daemon/net/dialer.h"

#include <linux/sockios.h>
#include <netdb.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "daemon/io/files.h"

namespace decant {
namespace {

Error socket_failure() {
    return {"connection_lost", errno == EAGAIN || errno == EINPROGRESS ? "it does not answer" : last_failure()};
}

Result<Descriptor> open_socket(int type, const sockaddr* peer, socklen_t size, Duration patience) {
    Descriptor opened(socket(peer->sa_family, type | SOCK_CLOEXEC, 0));
    if (!opened.is_open()) return socket_failure();
    const timeval wait{patience / second, patience % second / 1'000};
    for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
        setsockopt(opened.number(), SOL_SOCKET, option, &wait, sizeof wait);
    if (connect(opened.number(), peer, size) != 0) return socket_failure();
    return opened;
}

Result<Descriptor> open_socket(const Address& address, Duration patience) {
    if (address.kind == Address::Kind::local) {
        sockaddr_un path{AF_UNIX, {}};
        address.host.copy(static_cast<char*>(path.sun_path), sizeof path.sun_path - 1);
        return open_socket(SOCK_STREAM, reinterpret_cast<const sockaddr*>(&path), sizeof path, patience);
    }
    addrinfo wish{};
    wish.ai_socktype = address.kind == Address::Kind::udp ? SOCK_DGRAM : SOCK_STREAM;
    addrinfo* found = nullptr;
    if (const int fault = getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &wish, &found))
        return Error{"connection_lost", gai_strerror(fault)};
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
    Result<Descriptor> opened = Error{"connection_lost", "it has no address"};
    // IPv4 comes first, as it does for a listener.
    for (const int family : {AF_INET, AF_INET6})
        for (const addrinfo* one = found; one != nullptr && !opened; one = one->ai_next)
            if (one->ai_family == family)
                opened = open_socket(wish.ai_socktype, one->ai_addr, one->ai_addrlen, patience);
    return opened;
}

}  // namespace

Result<Dialed> Dialed::connect(const Address& address, const TlsConfig& tls, Duration patience) {
    DECANT_LET(socket, open_socket(address, patience));
    Dialed dialed(std::move(socket));
    if (!tls.is_on) return dialed;
    DECANT_LET(context, tls_for_client(tls));
    dialed.tls_ = std::make_unique<TlsChannel>(context, address.host);
    TlsChannel& channel = *dialed.tls_;
    DECANT_TRY(dialed.write(channel.take_for_peer()));
    while (!channel.is_established()) {
        DECANT_LET(goes_on, dialed.read_once(dialed.early_));
        if (!goes_on) return Error{"bad_tls", "it closed while TLS was being set up"};
    }
    return dialed;
}

Status Dialed::write(std::string_view bytes) {
    return write_all(socket_.number(), bytes) ? Status(Ok{}) : socket_failure();
}

Status Dialed::send(std::string_view bytes) {
    if (!tls_) return write(bytes);
    TlsChannel& channel = *tls_;
    channel.say(bytes);
    return write(channel.take_for_peer());
}

void Dialed::stop_sending() {
    if (tls_) {
        tls_->say_goodbye();
        std::ignore = write(tls_->take_for_peer());
    }
    shutdown(socket_.number(), SHUT_WR);
}

Result<bool> Dialed::read_once(std::string& plain) {
    std::array<char, 65'536> buffer{};
    const ssize_t size = read(socket_.number(), buffer.data(), buffer.size());
    if (size < 0) return errno == EINTR ? Result<bool>(true) : socket_failure();
    const std::string_view bytes(buffer.data(), static_cast<size_t>(size));
    if (!tls_) {
        plain += bytes;
        return size > 0;
    }
    TlsChannel& channel = *tls_;
    DECANT_TRY(channel.take_in(bytes, plain));
    DECANT_TRY(write(channel.take_for_peer()));
    return size > 0 && !channel.peer_has_ended();
}

Status Dialed::receive(std::string& bytes) {
    const size_t before = bytes.size();
    bytes += std::exchange(early_, {});
    while (bytes.size() == before) {
        DECANT_LET(goes_on, read_once(bytes));
        if (!goes_on) break;
    }
    return Ok{};
}

Status Dialed::await_receipt(Duration patience) {
    int before = 0;
    for (Duration waited = 0; waited < patience; waited += millisecond) {
        int unreceived = 0;
        if (ioctl(socket_.number(), SIOCOUTQ, &unreceived) != 0 || unreceived == 0) return Ok{};
        if (std::exchange(before, unreceived) != unreceived) waited = 0;
        if (is_closed_by_peer(millisecond)) return Error{"connection_lost", "it closes the connection"};
    }
    return Error{"connection_lost", "it does not read"};
}

bool Dialed::is_closed_by_peer(Duration wait) {
    constexpr int most_reads = 16;
    pollfd input{socket_.number(), POLLIN, 0};
    for (int reads = 0; reads < most_reads && poll(&input, 1, static_cast<int>(wait / millisecond)) > 0; ++reads) {
        std::string dropped;
        if (const Result<bool> goes_on = read_once(dropped); !goes_on || !*goes_on) return true;
    }
    return false;
}

}  // namespace decant
