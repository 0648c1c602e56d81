#include "daemon/net/network.h"

#include <boost/asio/ip/udp.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <filesystem>
#include <fmt/format.h>
#include <linux/sock_diag.h>
#include <list>
#include <poll.h>
#include <spdlog/spdlog.h>

#include "daemon/net/connection.h"
#include "daemon/net/endpoint.h"
#include "engine/base/limits.h"

namespace decant {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using ErrorCode = boost::system::error_code;
using Clock = std::chrono::steady_clock;
using Acceptor = asio::basic_socket_acceptor<asio::generic::stream_protocol>;

constexpr auto longest_wait = 2s;
constexpr auto pause_after_failed_accept = 100ms;
// Waking costs far more than a reading. So while datagrams come closer together than this, the port pauses this long.
constexpr auto datagram_pause = 400us;
constexpr int keep_alive_after_s = 60;

struct StreamPort {
    Network::Port port;
    Acceptor acceptor;
    Network::Traffic traffic;
    SessionMaker make_session;
    bool has_been_full = false;
    bool has_shed = false;

    void note_full() {
        ++port.refused;
        if (!std::exchange(has_been_full, true))
            spdlog::warn("{} has {} connections, and refuses more", port.address.text(), limits::connections);
    }

    // Gives the reason.
    std::string note_shed(const Link& link) {
        std::string why = fmt::format(
            "all connections together hold over {} bytes of unfinished input (unfinished_bytes), and this one is among "
            "the largest; finish each line, statement or request, or send it again later",
            InputBudget::limit());
        ++port.refused;
        if (!std::exchange(has_shed, true))
            spdlog::warn("{} refuses {}: {}; SHOW SOURCES counts such connections", port.address.text(), link.peer(),
                         why);
        return why;
    }

    void close() {
        if (acceptor.is_open() && port.address.kind == Address::Kind::local) unlink(port.address.host.c_str());
        ErrorCode ignored;
        std::ignore = acceptor.close(ignored);
    }
};

struct DatagramPort {
    Network::Port port;
    asio::ip::udp::socket socket;
    Network::DatagramHandler handle;
    asio::steady_timer pause{socket.get_executor()};
    Clock::time_point read_at{};

    void close() {
        ErrorCode ignored;
        std::ignore = socket.close(ignored);
    }
};

Error cannot_listen(const Address& address, const boost::system::system_error& failure) {
    const bool taken = failure.code() == asio::error::address_in_use;
    return {"cannot_listen", "cannot listen on " + address.text() + ": " + failure.code().message(),
            taken ? "is another daemon running?" : ""};
}

// A daemon that was killed leaves its socket's file behind.
void remove_dead_socket(asio::io_context& io, const Address& address) {
    std::error_code ignored;
    if (address.kind != Address::Kind::local || !std::filesystem::is_socket(address.host, ignored)) return;
    ErrorCode error;
    std::ignore = Connection::Socket(io).connect(endpoint_of(io, address), error);
    if (error == asio::error::connection_refused) std::filesystem::remove(address.host, ignored);
}

// A peer that has lost power never says so.
void watch_for_dead_peer(Connection::Socket& socket) {
    ErrorCode ignored;
    std::ignore = socket.set_option(asio::socket_base::keep_alive(true), ignored);
    std::ignore = socket.set_option(asio::ip::tcp::no_delay(true), ignored);
    setsockopt(socket.native_handle(), IPPROTO_TCP, TCP_KEEPIDLE, &keep_alive_after_s, sizeof keep_alive_after_s);
}

uint64_t datagrams_dropped(asio::ip::udp::socket& socket) {
    std::array<uint32_t, SK_MEMINFO_VARS> counters{};
    socklen_t size = sizeof counters;
    getsockopt(socket.native_handle(), SOL_SOCKET, SO_MEMINFO, counters.data(), &size);
    return counters[SK_MEMINFO_DROPS];
}

class AsioNetwork final : public Network {
public:
    AsioNetwork() {
        signals_.async_wait([this](const ErrorCode& error, int /*signal*/) {
            if (!error) io_.stop();
        });
    }

    Result<const Port*> accept(const Address& address, Traffic traffic, SessionMaker make_session) override try {
        remove_dead_socket(io_, address);
        Acceptor acceptor(io_, endpoint_of(io_, address));
        acceptor.non_blocking(true);
        const Port port{address.kind == Address::Kind::local ? address : address_of(acceptor.local_endpoint())};
        listeners_.push_back(
            std::make_shared<StreamPort>(StreamPort{port, std::move(acceptor), traffic, std::move(make_session)}));
        wait_for_connections(listeners_.back());
        return &listeners_.back()->port;
    } catch (const boost::system::system_error& failure) {
        return cannot_listen(address, failure);
    }

    Result<const Port*> receive(const Address& address, DatagramHandler handle) override try {
        asio::ip::udp::socket socket(io_, {resolve_all(io_, address.host).front(), address.port});
        socket.non_blocking(true);
        socket.set_option(asio::socket_base::receive_buffer_size(limits::datagram_queue_bytes));
        const Port port{{address.kind, address.host, socket.local_endpoint().port()}};
        receivers_.push_back(std::make_shared<DatagramPort>(DatagramPort{port, std::move(socket), std::move(handle)}));
        wait_for_datagrams(receivers_.back());
        return &receivers_.back()->port;
    } catch (const boost::system::system_error& failure) {
        return cannot_listen(address, failure);
    }

    void close(const Port& port) override {
        hang_up(port);
        const auto closes = [&](const auto& socket) {
            if (&socket->port == &port) socket->close();
            return &socket->port == &port;
        };
        listeners_.remove_if(closes);
        receivers_.remove_if(closes);
    }

    void hang_up(const Port& port) override {
        for (const auto& [connection, its_port] : connections_)
            if (its_port == &port) connection->abort();
    }

    void review_sessions() override {
        for (const auto& [connection, port] : connections_) connection->review();
    }

    void hold_readings_while(std::function<bool()> condition) override {
        shared_.holds_readings = std::move(condition);
    }

    void on_sighup(std::function<void()> action) override {
        sighup_.async_wait([this, action = std::move(action)](const ErrorCode& error, int /*signal*/) {
            if (error || closing_) return;
            action();
            on_sighup(action);
        });
    }

    void every(Duration interval, std::function<void()> action) override {
        repeat(timers_.emplace_back(io_), std::chrono::nanoseconds(interval), std::move(action));
    }

    void post(std::function<void()> action) override { asio::post(io_, std::move(action)); }
    void run() override { io_.run(); }
    void stop() override { io_.stop(); }

    bool readings_waiting() override {
        std::vector<pollfd> sockets;
        for (const auto& listener : listeners_)
            if (listener->traffic == Traffic::readings)
                sockets.push_back({listener->acceptor.native_handle(), POLLIN, 0});
        for (const auto& receiver : receivers_) sockets.push_back({receiver->socket.native_handle(), POLLIN, 0});
        for (const auto& [connection, port] : connections_)
            if (connection->awaits_readings()) sockets.push_back({connection->descriptor(), POLLIN, 0});
        return poll(sockets.data(), sockets.size(), 0) > 0;
    }

    void catch_up() override {
        const auto deadline = Clock::now() + longest_wait;
        for (const auto& listener : listeners_)
            if (listener->traffic == Traffic::readings) accept_waiting(listener);
        for (bool more = true; more && Clock::now() < deadline;) {
            more = false;
            for (const auto& receiver : receivers_) more = read_datagrams(receiver) || more;
            for (const auto& [connection, port] : connections_)
                more = (connection->awaits_readings() && connection->read_once()) || more;
        }
    }

    void close_sources() override {
        // What waits in a socket would be lost for certain.
        hold_readings_while([] { return false; });
        catch_up();
        for (const auto& listener : listeners_) listener->close();
        for (const auto& receiver : receivers_) receiver->close();
        for (const auto& [connection, port] : connections_)
            if (connection->awaits_readings()) connection->end_input();
    }

    void close_all() override {
        closing_ = true;
        for (const auto& [connection, port] : connections_) {
            connection->pause_reading(true);
            connection->end_input();
        }
        // Answers that have waited for the log.
        io_.restart();
        io_.poll();
        for (const auto& [connection, port] : connections_) connection->finish();
        io_.restart();
        const auto deadline = Clock::now() + longest_wait;
        while (!connections_.empty() && io_.run_one_until(deadline) > 0) continue;
    }

private:
    void wait_for_connections(const std::shared_ptr<StreamPort>& listener) {
        listener->acceptor.async_wait(Acceptor::wait_read, [this, listener](const ErrorCode& error) {
            if (error || !listener->acceptor.is_open()) return;
            if (accept_waiting(listener)) return wait_for_connections(listener);
            // Held, or out of descriptors: trying again at once would spin.
            const auto pause = std::make_shared<asio::steady_timer>(io_, pause_after_failed_accept);
            pause->async_wait([this, listener, pause](const ErrorCode& /*error*/) { wait_for_connections(listener); });
        });
    }

    // False if accepting failed, or must wait.
    bool accept_waiting(const std::shared_ptr<StreamPort>& listener) {
        if (listener->traffic == Traffic::readings && shared_.holds_readings()) return false;
        for (size_t accepted = 0; accepted < limits::connections; ++accepted) {
            ErrorCode error;
            Endpoint peer;
            Connection::Socket socket(io_);
            if (listener->acceptor.accept(socket, peer, error)) return error == asio::error::would_block;
            if (listener->port.connections < limits::connections && !socket.non_blocking(true, error))
                start(listener, std::move(socket), peer);
            else
                listener->note_full();
        }
        return true;
    }

    void start(const std::shared_ptr<StreamPort>& listener, Connection::Socket socket, const Endpoint& peer) {
        Port& port = listener->port;
        const bool local = port.address.kind == Address::Kind::local;
        if (!local) watch_for_dead_peer(socket);
        const auto place = connections_.emplace(connections_.end());
        const auto forget = [this, listener, place] {
            --listener->port.connections;
            connections_.erase(place);
        };
        const auto connection =
            std::make_shared<Connection>(std::move(socket), (local ? port.address : address_of(peer)).text(), shared_,
                                         port.bytes, forget, std::bind_front(&StreamPort::note_shed, listener));
        *place = {connection, &port};
        ++port.connections;
        if (listener->traffic == Traffic::readings) connection->carry_readings();
        connection->start(listener->make_session(*connection));
    }

    void wait_for_datagrams(const std::shared_ptr<DatagramPort>& receiver) {
        receiver->socket.async_wait(asio::socket_base::wait_read, [this, receiver](const ErrorCode& error) {
            if (error || !receiver->socket.is_open()) return;
            const bool has_more = read_datagrams(receiver);
            const Clock::time_point now = Clock::now();
            if (now - std::exchange(receiver->read_at, now) > datagram_pause || has_more)
                return wait_for_datagrams(receiver);
            pause_before_datagrams(receiver);
        });
    }

    void pause_before_datagrams(const std::shared_ptr<DatagramPort>& receiver) {
        receiver->pause.expires_after(datagram_pause);
        receiver->pause.async_wait([this, receiver](const ErrorCode& /*error*/) {
            if (!receiver->socket.is_open() || closing_) return;
            const uint64_t before = receiver->port.bytes;
            if (read_datagrams(receiver) || receiver->port.bytes == before) return wait_for_datagrams(receiver);
            pause_before_datagrams(receiver);
        });
    }

    // True if more may be waiting.
    bool read_datagrams(const std::shared_ptr<DatagramPort>& receiver) {
        const std::span<const Datagram> datagrams = datagram_reader_.read(receiver->socket.native_handle());
        for (const Datagram& datagram : datagrams) receiver->port.bytes += datagram.size;
        if (!datagrams.empty()) receiver->handle(datagrams);
        // A queue that has overflowed is not this short.
        if (datagrams.size() < 2) return false;
        const uint64_t dropped = datagrams_dropped(receiver->socket);
        if (std::exchange(receiver->port.dropped, dropped) == 0 && dropped > 0)
            spdlog::warn("{} is losing datagrams; SHOW SOURCES counts them", receiver->port.address.text());
        return datagrams.size() == DatagramReader::most;
    }

    void repeat(asio::steady_timer& timer, std::chrono::nanoseconds interval, std::function<void()> action) {
        timer.expires_after(interval);
        timer.async_wait([this, &timer, interval, action = std::move(action)](const ErrorCode& error) mutable {
            if (error || closing_) return;
            action();
            repeat(timer, interval, std::move(action));
        });
    }

    SharedBuffers shared_;
    DatagramReader datagram_reader_;
    asio::io_context io_{1};
    asio::signal_set signals_{io_, SIGTERM, SIGINT};
    asio::signal_set sighup_{io_, SIGHUP};
    std::list<std::shared_ptr<StreamPort>> listeners_;
    std::list<std::shared_ptr<DatagramPort>> receivers_;
    std::list<asio::steady_timer> timers_;
    std::list<std::pair<std::shared_ptr<Connection>, const Port*>> connections_;
    bool closing_ = false;
};

}  // namespace

std::unique_ptr<Network> Network::make() {
    return std::make_unique<AsioNetwork>();
}

}  // namespace decant
