// Many datagrams for one call of the system.
#pragma once

#include <array>
#include <memory>
#include <netinet/in.h>
#include <span>
#include <string>
#include <sys/socket.h>

namespace decant {

struct Datagram {
    std::string_view sender;  // The raw socket address, which tells senders apart.
    std::string_view lines;   // With a line break at the end, whether or not it came with one.
    size_t size = 0;

    [[nodiscard]] std::string sender_text() const;
};

class DatagramReader {
public:
    static constexpr size_t most = 128;

    // Gives the datagrams that are waiting. They are good until the next call.
    std::span<const Datagram> read(int socket);

private:
    // Only the pages that are written to take memory.
    struct Buffers {
        static constexpr size_t largest = 65'535;

        std::array<mmsghdr, most> headers;
        std::array<iovec, most> places;
        std::array<sockaddr_in6, most> senders;
        std::array<std::array<char, largest + 129>, most> bytes;
    };

    std::unique_ptr<Buffers> buffers_;
    std::array<Datagram, most> datagrams_{};
};

}  // namespace decant
