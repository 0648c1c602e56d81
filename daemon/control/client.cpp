#include "daemon/control/client.h"

#include <boost/asio/write.hpp>

#include "daemon/connect/endpoint.h"

namespace decant {
namespace {

Error connection_lost(const std::string& why) {
    return {"connection_lost", "the connection to the daemon was lost: " + why};
}

}  // namespace

struct Client::Socket {
    boost::asio::io_context io{1};
    boost::asio::generic::stream_protocol::socket socket{io};
};

Client::Client(std::unique_ptr<Socket> socket) : socket_(std::move(socket)) {}
Client::Client(Client&& other) noexcept = default;
Client& Client::operator=(Client&& other) noexcept = default;
Client::~Client() = default;

Result<Client> Client::connect(const Address& server) {
    try {
        auto socket = std::make_unique<Socket>();
        socket->socket.connect(endpoint_of(socket->io, server));
        return Client(std::move(socket));
    } catch (const boost::system::system_error& failure) {
        return Error{"cannot_connect", "no daemon answers at " + server.text() + ": " + failure.code().message(),
                     "start one with decant serve, or name another with --server"};
    }
}

Status Client::send(std::string_view bytes) {
    boost::system::error_code error;
    boost::asio::write(socket_->socket, boost::asio::buffer(bytes), error);
    if (error) return connection_lost(error.message());
    return Ok{};
}

void Client::stop_sending() {
    shutdown(socket_->socket.native_handle(), SHUT_WR);
}

Result<std::string_view> Client::read(bool one_line) {
    constexpr size_t read_bytes = 65'536;
    constexpr size_t longest_line = 268'435'456;
    buffer_.erase(0, std::exchange(handed_out_, 0));
    for (size_t searched = 0; buffer_.find('\n', searched) == std::string::npos;) {
        searched = buffer_.size();
        if (searched > longest_line) return connection_lost("what answers is not a daemon");
        buffer_.resize(searched + read_bytes);
        boost::system::error_code error;
        buffer_.resize(searched + socket_->socket.read_some(boost::asio::buffer(buffer_) + searched, error));
        if (error == boost::asio::error::eof) return std::string_view();
        if (error) return connection_lost(error.message());
    }
    handed_out_ = (one_line ? buffer_.find('\n') : buffer_.rfind('\n')) + 1;
    return std::string_view(buffer_).substr(0, handed_out_);
}

Result<std::string_view> Client::read_lines() {
    return read(false);
}

Result<Json> Client::read_reply() {
    DECANT_LET(line, read(true));
    if (line.empty()) return connection_lost("it closed with no answer; is this its control port?");
    const Json reply = Json::parse(line, nullptr, false);
    if (!reply.contains("ok") || !reply["ok"].is_boolean()) return connection_lost("what answers is not a daemon");
    return reply;
}

Result<Json> Client::ask(const std::string& statement) {
    DECANT_TRY(send(statement));
    DECANT_LET(reply, read_reply());
    if (reply["ok"] == true) return reply;
    const Diagnostic refusal = diagnostic_of(reply);
    return Error{refusal.code, refusal.message};
}

Diagnostic diagnostic_of(const Json& reply) {
    const Json error = reply.value("error", Json::object());
    return {error.value("code", ""), error.value("message", ""), error.value("line", size_t{0}),
            error.value("column", size_t{0}), error.value("excerpt", "")};
}

}  // namespace decant
