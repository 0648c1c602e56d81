#include "daemon/net/network.h"

#include <boost/asio/ip/udp.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <filesystem>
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
// Waking costs far more than a reading. So while datagrams come closer together than this, it rests this long.
constexpr auto datagram_pause = 400us;
constexpr int keep_alive_after_s = 60;

struct Listener {
    Network::Port port;
    Acceptor acceptor;
    Network::Traffic traffic;
    SessionMaker make_session;

    void close() {
        if (acceptor.is_open() && port.address.kind == Address::Kind::local) unlink(port.address.host.c_str());
        ErrorCode ignored;
        std::ignore = acceptor.close(ignored);
    }
};

struct Mailbox {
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

}  // namespace

class Network::Loop {
public:
    Loop() {
        signals_.async_wait([this](const ErrorCode& error, int /*signal*/) {
            if (!error) io_.stop();
        });
    }

    // Throws.
    const Port* accept(const Address& address, Traffic traffic, SessionMaker make_session) {
        remove_dead_socket(io_, address);
        Acceptor acceptor(io_, endpoint_of(io_, address));
        acceptor.non_blocking(true);
        const Port port{address.kind == Address::Kind::local ? address : address_of(acceptor.local_endpoint())};
        listeners_.push_back(
            std::make_shared<Listener>(Listener{port, std::move(acceptor), traffic, std::move(make_session)}));
        wait_for_connections(listeners_.back());
        return &listeners_.back()->port;
    }

    // Throws.
    const Port* receive(Address address, DatagramHandler handle) {
        asio::ip::udp::socket socket(io_, {resolve_host(io_, address.host), address.port});
        socket.non_blocking(true);
        socket.set_option(asio::socket_base::receive_buffer_size(limits::datagram_queue_bytes));
        address.port = socket.local_endpoint().port();
        mailboxes_.push_back(std::make_shared<Mailbox>(Mailbox{{address}, std::move(socket), std::move(handle)}));
        wait_for_datagrams(mailboxes_.back());
        return &mailboxes_.back()->port;
    }

    void close(const Port& port) {
        hang_up(port);
        const auto closes = [&](const auto& socket) {
            if (&socket->port == &port) socket->close();
            return &socket->port == &port;
        };
        listeners_.remove_if(closes);
        mailboxes_.remove_if(closes);
    }

    void hang_up(const Port& port) {
        for (const auto& [connection, its_port] : connections_)
            if (its_port == &port) connection->abort();
    }

    void review_sessions() {
        for (const auto& [connection, port] : connections_) connection->review();
    }

    void on_sighup(std::function<void()> action) {
        sighup_.async_wait([this, action = std::move(action)](const ErrorCode& error, int /*signal*/) {
            if (error || closing_) return;
            action();
            on_sighup(action);
        });
    }

    void every(Duration interval, std::function<void()> action) {
        repeat(timers_.emplace_back(io_), std::chrono::nanoseconds(interval), std::move(action));
    }

    void post(std::function<void()> action) { asio::post(io_, std::move(action)); }
    void run() { io_.run(); }
    void stop() { io_.stop(); }

    bool readings_waiting() {
        std::vector<pollfd> sockets;
        for (const auto& listener : listeners_)
            if (listener->traffic == Traffic::readings)
                sockets.push_back({listener->acceptor.native_handle(), POLLIN, 0});
        for (const auto& mailbox : mailboxes_) sockets.push_back({mailbox->socket.native_handle(), POLLIN, 0});
        for (const auto& [connection, port] : connections_)
            if (connection->awaits_readings()) sockets.push_back({connection->descriptor(), POLLIN, 0});
        return poll(sockets.data(), sockets.size(), 0) > 0;
    }

    void catch_up() {
        const auto deadline = Clock::now() + longest_wait;
        for (const auto& listener : listeners_)
            if (listener->traffic == Traffic::readings) accept_waiting(listener);
        for (bool more = true; more && Clock::now() < deadline;) {
            more = false;
            for (const auto& mailbox : mailboxes_) more = read_datagrams(mailbox) || more;
            for (const auto& [connection, port] : connections_)
                more = (connection->awaits_readings() && connection->read_once()) || more;
        }
    }

    void close_sources() {
        catch_up();
        for (const auto& listener : listeners_) listener->close();
        for (const auto& mailbox : mailboxes_) mailbox->close();
        for (const auto& [connection, port] : connections_)
            if (connection->awaits_readings()) connection->end_input();
    }

    void close_all() {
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
    void wait_for_connections(const std::shared_ptr<Listener>& listener) {
        listener->acceptor.async_wait(Acceptor::wait_read, [this, listener](const ErrorCode& error) {
            if (error || !listener->acceptor.is_open()) return;
            if (accept_waiting(listener)) return wait_for_connections(listener);
            // Out of descriptors, most likely: trying again at once would spin.
            const auto pause = std::make_shared<asio::steady_timer>(io_, pause_after_failed_accept);
            pause->async_wait([this, listener, pause](const ErrorCode& /*error*/) { wait_for_connections(listener); });
        });
    }

    // False if accepting failed.
    bool accept_waiting(const std::shared_ptr<Listener>& listener) {
        for (size_t accepted = 0; accepted < limits::connections; ++accepted) {
            ErrorCode error;
            Endpoint peer;
            Connection::Socket socket(io_);
            if (listener->acceptor.accept(socket, peer, error)) return error == asio::error::would_block;
            if (listener->port.connections < limits::connections && !socket.non_blocking(true, error))
                start(listener, std::move(socket), peer);
            else if (listener->port.refused++ == 0)
                spdlog::warn("{} has {} connections, and refuses more", listener->port.address.text(),
                             limits::connections);
        }
        return true;
    }

    void start(const std::shared_ptr<Listener>& listener, Connection::Socket socket, const Endpoint& peer) {
        Port& port = listener->port;
        const bool local = port.address.kind == Address::Kind::local;
        if (!local) watch_for_dead_peer(socket);
        const auto place = connections_.emplace(connections_.end());
        const auto forget = [this, listener, place] {
            --listener->port.connections;
            connections_.erase(place);
        };
        const auto connection = std::make_shared<Connection>(
            std::move(socket), (local ? port.address : address_of(peer)).text(), wires_, port.bytes, forget);
        *place = {connection, &port};
        ++port.connections;
        if (listener->traffic == Traffic::readings) connection->carry_readings();
        connection->start(listener->make_session(*connection));
    }

    void wait_for_datagrams(const std::shared_ptr<Mailbox>& mailbox) {
        mailbox->socket.async_wait(asio::socket_base::wait_read, [this, mailbox](const ErrorCode& error) {
            if (error || !mailbox->socket.is_open()) return;
            const bool has_more = read_datagrams(mailbox);
            const Clock::time_point now = Clock::now();
            if (now - std::exchange(mailbox->read_at, now) > datagram_pause || has_more)
                return wait_for_datagrams(mailbox);
            rest_before_datagrams(mailbox);
        });
    }

    void rest_before_datagrams(const std::shared_ptr<Mailbox>& mailbox) {
        mailbox->pause.expires_after(datagram_pause);
        mailbox->pause.async_wait([this, mailbox](const ErrorCode& /*error*/) {
            if (!mailbox->socket.is_open() || closing_) return;
            const uint64_t before = mailbox->port.bytes;
            if (read_datagrams(mailbox) || mailbox->port.bytes == before) return wait_for_datagrams(mailbox);
            rest_before_datagrams(mailbox);
        });
    }

    // True if more may be waiting.
    bool read_datagrams(const std::shared_ptr<Mailbox>& mailbox) {
        const std::span<const Datagram> datagrams = datagram_reader_.read(mailbox->socket.native_handle());
        for (const Datagram& datagram : datagrams) mailbox->port.bytes += datagram.size;
        if (!datagrams.empty()) mailbox->handle(datagrams);
        // A queue that has overflowed is not this short.
        if (datagrams.size() < 2) return false;
        const uint64_t dropped = datagrams_dropped(mailbox->socket);
        if (std::exchange(mailbox->port.dropped, dropped) == 0 && dropped > 0)
            spdlog::warn("{} is losing datagrams; SHOW SOURCES counts them", mailbox->port.address.text());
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

    Wires wires_;
    DatagramReader datagram_reader_;
    asio::io_context io_{1};
    asio::signal_set signals_{io_, SIGTERM, SIGINT};
    asio::signal_set sighup_{io_, SIGHUP};
    std::list<std::shared_ptr<Listener>> listeners_;
    std::list<std::shared_ptr<Mailbox>> mailboxes_;
    std::list<asio::steady_timer> timers_;
    std::list<std::pair<std::shared_ptr<Connection>, const Port*>> connections_;
    bool closing_ = false;
};

Network::Network() : loop_(std::make_unique<Loop>()) {}
Network::~Network() = default;

Result<const Network::Port*> Network::accept(const Address& address, Traffic traffic, SessionMaker make_session) {
    try {
        return loop_->accept(address, traffic, std::move(make_session));
    } catch (const boost::system::system_error& failure) {
        return cannot_listen(address, failure);
    }
}

Result<const Network::Port*> Network::receive(const Address& address, DatagramHandler handle) {
    try {
        return loop_->receive(address, std::move(handle));
    } catch (const boost::system::system_error& failure) {
        return cannot_listen(address, failure);
    }
}

void Network::close(const Port& port) {
    loop_->close(port);
}
void Network::hang_up(const Port& port) {
    loop_->hang_up(port);
}
void Network::review_sessions() {
    loop_->review_sessions();
}
void Network::on_sighup(std::function<void()> action) {
    loop_->on_sighup(std::move(action));
}
void Network::post(std::function<void()> action) {
    loop_->post(std::move(action));
}
void Network::every(Duration interval, std::function<void()> action) {
    loop_->every(interval, std::move(action));
}
void Network::run() {
    loop_->run();
}
void Network::stop() {
    loop_->stop();
}
bool Network::readings_waiting() const {
    return backlog_.exists() || loop_->readings_waiting();
}
void Network::catch_up() {
    loop_->catch_up();
    backlog_.clear();
}
void Network::close_sources() {
    loop_->close_sources();
}
void Network::close_all() {
    loop_->close_all();
}

}  // namespace decant
