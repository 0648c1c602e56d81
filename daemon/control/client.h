// The other end of the control socket. Every call blocks.
#pragma once

#include <memory>

#include "daemon/net/dialer.h"
#include "daemon/reports/report.h"
#include "lang/diagnostic.h"

namespace decant {

struct Server {
    Address address;
    TlsConfig tls{};
    std::string token{};
};

class Client {
public:
    static Result<Client> connect(const Server& server);

    Status send(std::string_view bytes);
    void stop_sending() { socket_.stop_sending(); }
    // Whole lines, as many as have come; none once the daemon has closed. Good until the next call.
    Result<std::string_view> read_lines();
    // A reply that says no is a reply too.
    Result<Json> read_reply();
    // Sends a statement. Here a reply that says no is an error.
    Result<Json> ask(const std::string& statement);

private:
    explicit Client(Dialed socket) : socket_(std::move(socket)) {}
    // Up to the first line break, or up to the last.
    Result<std::string_view> read(bool one_line);

    Dialed socket_;
    std::string buffer_;
    size_t handed_out_ = 0;
};

// What a reply that says no has to say.
Diagnostic diagnostic_of(const Json& reply);

}  // namespace decant
