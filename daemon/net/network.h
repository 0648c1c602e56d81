// The daemon's sockets and timers, on one thread. Asio stays behind this header.
#pragma once

#include <functional>
#include <memory>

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
        uint64_t refused = 0;  // Connections that were one too many, or held too much unfinished input.
        uint64_t dropped = 0;  // Datagrams that the kernel had no room for.
    };
    enum class Traffic : uint8_t { statements, readings };

    using DatagramHandler = std::function<void(std::span<const Datagram> datagrams)>;

    static std::unique_ptr<Network> make();
    virtual ~Network() = default;

    // The port lives until it is closed.
    virtual Result<const Port*> accept(const Address& address, Traffic traffic, SessionMaker make_session) = 0;
    virtual Result<const Port*> receive(const Address& address, DatagramHandler handle) = 0;
    virtual void close(const Port& port) = 0;
    // Ends the connections that the port has now.
    virtual void hang_up(const Port& port) = 0;
    virtual void review_sessions() = 0;
    // While the condition holds, no connection that carries readings is accepted or read. They go on at the next
    // review.
    virtual void hold_readings_while(std::function<bool()> condition) = 0;
    virtual void on_sighup(std::function<void()> action) = 0;
    // Any thread may call it. What is posted after `close_all` may never run.
    virtual void post(std::function<void()> action) = 0;
    virtual void every(Duration interval, std::function<void()> action) = 0;

    // Returns after SIGTERM, SIGINT or `stop`.
    virtual void run() = 0;
    virtual void stop() = 0;

    [[nodiscard]] virtual bool readings_waiting() = 0;
    // Takes in the readings that have reached the machine, for a short time at most.
    virtual void catch_up() = 0;
    // Stops listening, and ends the input of every connection that carries readings.
    virtual void close_sources() = 0;
    // Sends what is queued, for a short time at most, and closes every connection.
    virtual void close_all() = 0;
};

}  // namespace decant
