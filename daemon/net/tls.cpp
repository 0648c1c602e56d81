#include "daemon/net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "engine/base/buffers.h"

namespace decant {
namespace {

std::string openssl_failure() {
    const auto code = ERR_peek_error();
    ERR_clear_error();
    if (ERR_SYSTEM_ERROR(code)) return std::generic_category().message(ERR_GET_REASON(code));
    const char* reason = ERR_reason_error_string(code);
    return reason != nullptr ? reason : "no reason is given";
}

Error cannot_use(const std::filesystem::path& file) {
    return {"bad_tls", "cannot use " + file.string() + ": " + openssl_failure()};
}

Result<TlsContext> make_context(const SSL_METHOD* method, const TlsConfig& config) {
    TlsContext context(SSL_CTX_new(method), SSL_CTX_free);
    SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
    SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS);
    // A key with a pass phrase must fail, and not ask at a terminal.
    SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
    if (config.cert.empty()) return context;
    if (SSL_CTX_use_certificate_chain_file(context.get(), config.cert.c_str()) != 1) return cannot_use(config.cert);
    if (SSL_CTX_use_PrivateKey_file(context.get(), config.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(context.get()) != 1)
        return cannot_use(config.key);
    return context;
}

}  // namespace

Result<TlsContext> tls_for_server(const TlsConfig& config) {
    DECANT_LET(context, make_context(TLS_server_method(), config));
    // A device that never reads would reset the connection on closing, if a ticket lay unread, and lose its last bytes.
    SSL_CTX_set_num_tickets(context.get(), 0);
    SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
    return context;
}

Result<TlsContext> tls_for_client(const TlsConfig& config) {
    DECANT_LET(context, make_context(TLS_client_method(), config));
    SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
    if (config.ca.empty())
        SSL_CTX_set_default_verify_paths(context.get());
    else if (SSL_CTX_load_verify_file(context.get(), config.ca.c_str()) != 1)
        return cannot_use(config.ca);
    return context;
}

TlsChannel::TlsChannel(const TlsContext& context) : ssl_(SSL_new(context.get()), SSL_free) {
    SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_accept_state(ssl_.get());
}

TlsChannel::TlsChannel(const TlsContext& context, const std::string& host) : TlsChannel(context) {
    SSL_set_connect_state(ssl_.get());
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl_.get()), host.c_str()) != 1) {
        SSL_set1_host(ssl_.get(), host.c_str());
        SSL_set_tlsext_host_name(ssl_.get(), host.c_str());
    }
    SSL_do_handshake(ssl_.get());
}

Status TlsChannel::decrypt(std::string_view from_peer, std::string& plain) {
    ERR_clear_error();
    std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> record{};
    int outcome = SSL_ERROR_WANT_READ;
    // In pieces, since a memory BIO never shrinks.
    while (!from_peer.empty() && outcome == SSL_ERROR_WANT_READ) {
        const std::string_view piece = from_peer.substr(0, idle_buffer_bytes);
        from_peer.remove_prefix(piece.size());
        size_t size = 0;
        BIO_write_ex(SSL_get_rbio(ssl_.get()), piece.data(), piece.size(), &size);
        while (SSL_read_ex(ssl_.get(), record.data(), record.size(), &size) == 1) plain.append(record.data(), size);
        outcome = SSL_get_error(ssl_.get(), 0);
    }
    if (outcome == SSL_ERROR_WANT_READ || outcome == SSL_ERROR_ZERO_RETURN) return Ok{};
    const auto verification = SSL_get_verify_result(ssl_.get());
    return Error{"bad_tls", "TLS failed: " + (verification != X509_V_OK ? X509_verify_cert_error_string(verification)
                                                                        : openssl_failure())};
}

void TlsChannel::encrypt(std::string_view plain) {
    size_t size = 0;
    if (!plain.empty()) SSL_write_ex(ssl_.get(), plain.data(), plain.size(), &size);
}

void TlsChannel::shutdown() {
    if (is_established()) SSL_shutdown(ssl_.get());
}

std::string TlsChannel::take_output() {
    BIO* const output = SSL_get_wbio(ssl_.get());
    std::string bytes(BIO_ctrl_pending(output), '\0');
    size_t size = 0;
    if (!bytes.empty()) BIO_read_ex(output, bytes.data(), bytes.size(), &size);
    return bytes;
}

bool TlsChannel::is_established() const {
    return SSL_is_init_finished(ssl_.get()) == 1;
}

bool TlsChannel::peer_has_ended() const {
    return (static_cast<unsigned>(SSL_get_shutdown(ssl_.get())) & unsigned{SSL_RECEIVED_SHUTDOWN}) != 0;
}

}  // namespace decant
