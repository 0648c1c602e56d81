#include "daemon/net/client_socket.h"

#include <boost/asio/ip/udp.hpp>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "daemon/net/endpoint.h"

namespace decant {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

Status status_of(const error_code& error) {
    if (!error) return Ok{};
    return Error{"connection_lost", error == asio::error::operation_aborted ? "it does not answer" : error.message()};
}

class AsioClientSocket final : public ClientSocket {
public:
    explicit AsioClientSocket(Duration timeout) : timeout_(timeout) {}

    Status open(const Address& address) {
        error_code error;
        // This waits for a daemon whose backlog is full, where an asynchronous call would fail.
        if (address.kind == Address::Kind::local) return status_of(stream_.connect(endpoint_of(io_, address), error));
        for (const asio::ip::address& host : resolve_all(io_, address.host)) {
            error = address.kind == Address::Kind::udp
                        ? connect_to(datagrams_, asio::ip::udp::endpoint(host, address.port))
                        : connect_to(stream_, asio::ip::tcp::endpoint(host, address.port));
            if (!error) break;
        }
        return status_of(error);
    }

    Status start_tls(const TlsConfig& config, const std::string& host) {
        DECANT_LET(context, tls_for_client(config));
        tls_ = std::make_unique<TlsChannel>(context, host);
        DECANT_TRY(write(tls_->take_output()));
        while (!tls_->is_established() && !has_ended_) DECANT_TRY(read());
        return tls_->is_established() ? Status(Ok{}) : Error{"bad_tls", "it closed while TLS was being set up"};
    }

    Status send(std::string_view bytes) override {
        if (datagrams_.is_open())
            return status_of(await(timeout_, [&](auto done) { datagrams_.async_send(asio::buffer(bytes), done); }));
        if (!tls_) return write(bytes);
        tls_->encrypt(bytes);
        return write(tls_->take_output());
    }

    void stop_sending() override {
        if (tls_) {
            tls_->shutdown();
            std::ignore = write(tls_->take_output());
        }
        error_code ignored;
        std::ignore = stream_.shutdown(asio::socket_base::shutdown_send, ignored);
    }

    Status receive(std::string& bytes) override {
        while (received_.empty() && !has_ended_) DECANT_TRY(read());
        bytes += std::exchange(received_, {});
        return Ok{};
    }

    Status await_acknowledgement() override {
        int before = 0;
        for (Duration waited = 0; waited < timeout_; waited += millisecond) {
            int in_flight = 0;
            if (ioctl(stream_.native_handle(), SIOCOUTQ, &in_flight) != 0 || in_flight == 0) return Ok{};
            if (std::exchange(before, in_flight) != in_flight) waited = 0;
            DECANT_TRY(watch(millisecond));
        }
        return Error{"connection_lost", "it does not read"};
    }

    Status watch(Duration wait) override {
        constexpr int most_reads = 16;  // A peer that keeps talking must not hold the caller.
        const auto has_input = [&] {
            return !await(std::max<Duration>(wait, 1),
                          [&](auto done) { stream_.async_wait(asio::socket_base::wait_read, done); });
        };
        const Error closed{"connection_lost", "it closes the connection"};
        for (int reads = 0; reads < most_reads && !has_ended_ && has_input(); ++reads)
            if (!read()) return closed;
        received_.clear();
        // After the end of the input, a reset no longer shows in a read.
        pollfd reset{stream_.native_handle(), 0, 0};
        if (has_ended_ && poll(&reset, 1, static_cast<int>(wait / millisecond)) > 0) return closed;
        return Ok{};
    }

    [[nodiscard]] bool peer_has_ended() const override { return has_ended_; }

private:
    // Runs one asynchronous operation, since the blocking ones cannot time out. A timeout of 0 means none.
    template <class Start>
    error_code await(Duration timeout, const Start& start) {
        error_code outcome;
        start([&](const error_code& error, size_t size = 0) {
            outcome = error;
            transferred_ = size;
        });
        io_.restart();
        if (timeout > 0) {
            io_.poll();  // A timeout that has already passed would not let it look even once.
            io_.run_for(std::chrono::nanoseconds(timeout));
            error_code ignored;
            std::ignore = stream_.cancel(ignored);
            std::ignore = datagrams_.cancel(ignored);
        }
        io_.run();
        return outcome;
    }

    template <class Socket>
    error_code connect_to(Socket& socket, const typename Socket::endpoint_type& peer) {
        socket = Socket(io_);
        return await(timeout_, [&](auto done) { socket.async_connect(peer, done); });
    }

    Status write(std::string_view bytes) {
        for (; !bytes.empty(); bytes.remove_prefix(transferred_))
            DECANT_TRY(
                status_of(await(timeout_, [&](auto done) { stream_.async_write_some(asio::buffer(bytes), done); })));
        return Ok{};
    }

    // Reads once, which under TLS may add nothing to `received_`.
    Status read() {
        const error_code error =
            await(timeout_, [&](auto done) { stream_.async_read_some(asio::buffer(buffer_), done); });
        has_ended_ = error == asio::error::eof;
        if (error) return has_ended_ ? Ok{} : status_of(error);
        const std::string_view bytes(buffer_.data(), transferred_);
        if (!tls_) {
            received_ += bytes;
            return Ok{};
        }
        DECANT_TRY(tls_->decrypt(bytes, received_));
        has_ended_ = tls_->peer_has_ended();
        return write(tls_->take_output());
    }

    Duration timeout_;
    asio::io_context io_{1};
    asio::generic::stream_protocol::socket stream_{io_};
    asio::ip::udp::socket datagrams_{io_};
    std::unique_ptr<TlsChannel> tls_;
    std::array<char, 65'536> buffer_{};
    size_t transferred_ = 0;  // By the latest operation.
    std::string received_;    // Plain bytes that `receive` has yet to hand out.
    bool has_ended_ = false;
};

}  // namespace

Result<std::unique_ptr<ClientSocket>> ClientSocket::connect(const Address& address, const TlsConfig& tls,
                                                            Duration timeout) try {
    auto socket = std::make_unique<AsioClientSocket>(timeout);
    DECANT_TRY(socket->open(address));
    if (tls.is_on) DECANT_TRY(socket->start_tls(tls, address.host));
    return std::unique_ptr<ClientSocket>(std::move(socket));
} catch (const boost::system::system_error& failure) {
    // The name is unknown, or the process is out of file descriptors.
    return status_of(failure.code()).error();
}

}  // namespace decant
