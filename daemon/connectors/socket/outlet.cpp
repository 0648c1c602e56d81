// Rows over TCP and UDP.
#include "daemon/connectors/outlet.h"

#include "daemon/net/client_socket.h"
#include "lang/lexis.h"

namespace decant {
namespace {

class SocketOutlet final : public Outlet {
public:
    explicit SocketOutlet(Remote remote) : remote_(std::move(remote)) {}

    Result<Delivery> deliver(const Chunk& chunk) override {
        const bool is_udp = remote_.address.kind == Address::Kind::udp;
        if (socket_ && !is_udp && socket_->is_closed_by_peer(0)) socket_.reset();
        const bool is_new = !socket_;
        if (is_new) {
            DECANT_LET(socket, ClientSocket::connect(remote_.address, remote_.tls, outlet_patience));
            socket_ = std::move(socket);
        }
        Result<Delivery> delivery = is_udp ? send_datagrams(chunk) : send_stream(chunk, is_new);
        if (!delivery) socket_.reset();
        return delivery;
    }

private:
    Result<Delivery> send_stream(const Chunk& chunk, bool is_new) {
        if (is_new && !remote_.password.empty())
            DECANT_TRY(socket_->send("AUTH " + string_literal(remote_.password) + ";\n"));
        if (is_new || chunk.header != header_) DECANT_TRY(socket_->send(header_ = chunk.header));
        DECANT_TRY(socket_->send(chunk.lines));
        DECANT_TRY(socket_->await_acknowledgement());
        // A daemon that turns a token away says so by closing.
        if (is_new && socket_->is_closed_by_peer(200 * millisecond))
            return Error{"connection_lost", "it closes the connection"};
        return Delivery{};
    }

    Result<Delivery> send_datagrams(const Chunk& chunk) {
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
        return Delivery{refused};
    }

    Remote remote_;
    std::unique_ptr<ClientSocket> socket_;
    std::string header_;
};

}  // namespace

std::unique_ptr<Outlet> make_socket_outlet(const SinkConfig& config) {
    return std::make_unique<SocketOutlet>(config.remote);
}

}  // namespace decant
