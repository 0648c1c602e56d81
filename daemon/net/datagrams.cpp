#include "daemon/net/datagrams.h"

#include <cstring>
#include <netdb.h>

#include "config/config.h"

namespace decant {

std::string Datagram::sender_text() const {
    sockaddr_in6 address{};
    std::memcpy(&address, sender.data(), sender.size());
    std::array<char, NI_MAXHOST> host{};
    getnameinfo(reinterpret_cast<const sockaddr*>(&address), static_cast<socklen_t>(sender.size()), host.data(),
                host.size(), nullptr, 0, NI_NUMERICHOST);
    // Both kinds of address have the port in the same place.
    return Address{Address::Kind::udp, host.data(), ntohs(address.sin6_port)}.text();
}

std::span<const Datagram> DatagramReader::read(int socket) {
    if (!buffers_) {
        buffers_ = std::make_unique_for_overwrite<Buffers>();
        for (size_t i = 0; i < most; ++i) {
            buffers_->places[i] = {buffers_->bytes[i].data(), Buffers::largest};
            buffers_->headers[i] = {
                {&buffers_->senders[i], sizeof(sockaddr_in6), &buffers_->places[i], 1, nullptr, 0, 0}, 0};
        }
    }
    const auto count =
        static_cast<size_t>(std::max(0, recvmmsg(socket, buffers_->headers.data(), most, MSG_DONTWAIT, nullptr)));
    for (size_t i = 0; i < count; ++i) {
        mmsghdr& header = buffers_->headers[i];
        char* const bytes = buffers_->bytes[i].data();
        const size_t size = header.msg_len;
        bytes[size] = '\n';
        const size_t sender_size = std::exchange(header.msg_hdr.msg_namelen, sizeof(sockaddr_in6));
        datagrams_[i] = {{reinterpret_cast<const char*>(&buffers_->senders[i]), sender_size},
                         {bytes, size > 0 && bytes[size - 1] == '\n' ? size : size + 1},
                         size};
    }
    return std::span(datagrams_).first(count);
}

}  // namespace decant
