// A client of the control socket. Every call blocks.
#pragma once

#include <memory>

#include "daemon/net/client_socket.h"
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
    void stop_sending() { socket_->stop_sending(); }
    // Whole lines, as many as have come; none once the daemon has closed. Valid until the next call.
    Result<std::string_view> read_lines() { return read(false); }
    // Likewise, but any bytes, and so many at most.
    Result<std::string_view> read_bytes(size_t most);
    // Also a reply with "ok": false, which is no error here.
    Result<Json> read_reply();
    // Sends a statement. A reply with "ok": false is an error.
    Result<Json> ask(const std::string& statement);

private:
    explicit Client(std::unique_ptr<ClientSocket> socket) : socket_(std::move(socket)) {}
    // Reads up to the first line break, or else up to the last that has come.
    Result<std::string_view> read(bool one_line);

    std::unique_ptr<ClientSocket> socket_;
    std::string buffer_;
    size_t handed_out_ = 0;
};

// The error in a reply with "ok": false.
Diagnostic diagnostic_of(const Json& reply);

}  // namespace decant
