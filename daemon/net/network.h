// The daemon's sockets and timers, on one thread. Asio stays behind this header.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "config/config.h"
#include "daemon/net/datagrams.h"
#include "daemon/net/link.h"

namespace decant {

class Network {
public:
    // A socket that listens.
    struct Port {
        Address address;  // With the real port, if 0 was asked for.
        uint64_t connections = 0;
        uint64_t bytes = 0;
        uint64_t refused = 0;  // Connections over the limit.
        uint64_t dropped = 0;  // Datagrams that the kernel had no room for.
    };
    enum class Traffic : uint8_t { statements, readings };

    using DatagramHandler = std::function<void(std::span<const Datagram> datagrams)>;

    // Readings that have been read from their sockets, and are not yet in the runtime.
    struct Backlog {
        std::function<bool()> exists = [] { return false; };
        std::function<void()> clear = [] {};
    };

    Network();
    Network(const Network&) = delete;
    Network& operator=(const Network&) = delete;
    ~Network();

    // The port lives until it is closed.
    Result<const Port*> accept(const Address& address, Traffic traffic, SessionMaker make_session);
    Result<const Port*> receive(const Address& address, DatagramHandler handle);
    void close(const Port& port);
    // Ends the connections that it has now.
    void hang_up(const Port& port);
    void review_sessions();
    void set_backlog(Backlog backlog) { backlog_ = std::move(backlog); }
    void on_sighup(std::function<void()> action);
    // From any thread. What is posted after `close_all` may never run.
    void post(std::function<void()> action);
    void every(Duration interval, std::function<void()> action);

    // Returns after SIGTERM, SIGINT or `stop`.
    void run();
    void stop();

    [[nodiscard]] bool readings_waiting() const;
    // Takes in the readings that have reached the machine, for a short time at most.
    void catch_up();
    // Stops listening, and ends the input of every connection that carries readings.
    void close_sources();
    // Sends what is queued, for a short time at most, and closes every connection.
    void close_all();

private:
    class Loop;
    std::unique_ptr<Loop> loop_;
    Backlog backlog_;
};

}  // namespace decant
