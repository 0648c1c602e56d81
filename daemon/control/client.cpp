#include "daemon/control/client.h"

#include "lang/lexis.h"

namespace decant {
namespace {

Error connection_lost(const std::string& why) {
    return {"connection_lost", "the connection to the daemon was lost: " + why};
}

}  // namespace

Result<Client> Client::connect(const Server& server) {
    auto socket = ClientSocket::connect(server.address, server.tls);
    if (!socket && socket.error().code == "bad_tls") return socket.error();
    if (!socket)
        return Error{"cannot_connect", "no daemon answers at " + server.address.text() + ": " + socket.error().message,
                     "start one with decant serve, or name another with --server"};
    Client client(std::move(*socket));
    if (!server.token.empty()) DECANT_TRY(client.ask("AUTH " + string_literal(server.token) + ";"));
    return client;
}

Status Client::send(std::string_view bytes) {
    const Status sent = socket_->send(bytes);
    return sent ? sent : connection_lost(sent.error().message);
}

Result<std::string_view> Client::read(bool one_line) {
    constexpr size_t longest_line = 268'435'456;
    buffer_.erase(0, std::exchange(handed_out_, 0));
    for (size_t searched = 0; buffer_.find('\n', searched) == std::string::npos;) {
        searched = buffer_.size();
        if (searched > longest_line) return connection_lost("what answers is not a daemon");
        if (const Status read = socket_->receive(buffer_); !read) return connection_lost(read.error().message);
        if (buffer_.size() == searched) return std::string_view();
    }
    handed_out_ = (one_line ? buffer_.find('\n') : buffer_.rfind('\n')) + 1;
    return std::string_view(buffer_).substr(0, handed_out_);
}

Result<std::string_view> Client::read_bytes(size_t most) {
    buffer_.erase(0, std::exchange(handed_out_, 0));
    if (buffer_.empty())
        if (const Status read = socket_->receive(buffer_); !read) return connection_lost(read.error().message);
    handed_out_ = std::min(most, buffer_.size());
    return std::string_view(buffer_).substr(0, handed_out_);
}

Result<Json> Client::read_reply() {
    DECANT_LET(line, read(true));
    if (line.empty())
        return connection_lost("it closed with no answer; is this its control port, and does it need tls://?");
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
