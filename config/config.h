// The daemon's settings, read strictly: an unknown or doubled key is an error with its line.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/settable_limits.h"
#include "engine/base/text.h"
#include "engine/formats/encoder.h"

namespace decant {

struct Address {
    enum class Kind : uint8_t { tcp, udp, local };

    Kind kind = Kind::tcp;
    std::string host = "127.0.0.1";  // For `local`: the path of the socket.
    uint16_t port = 0;

    // HOST:PORT, [IPV6]:PORT, :PORT or PORT (both on loopback), perhaps after tcp:// or udp://; or unix:PATH.
    static Result<Address> parse(std::string_view text);
    [[nodiscard]] std::string text() const;
    [[nodiscard]] bool is_loopback() const;
    bool operator==(const Address&) const = default;
};

constexpr size_t most_workers = 64;
constexpr uint16_t default_control_port = 7400;
constexpr uint16_t default_http_port = 7480;

struct TlsConfig {
    bool is_on = false;
    std::filesystem::path cert{};
    std::filesystem::path key{};
    std::filesystem::path ca{};  // What a client trusts. Empty: what the system does.

    bool operator==(const TlsConfig&) const = default;
};

enum class Role : uint8_t { read, write, admin };
constexpr std::array<std::string_view, 3> role_names{"read", "write", "admin"};

struct Token {
    std::string name;
    std::string secret;
    Role role = Role::read;
};

// How the addresses of one protocol are written. Each connector has its own.
struct Scheme {
    std::string_view prefix{};  // Such as mqtt://
    std::string_view tls_prefix{};
    uint16_t port = 0;  // The default; 0 if an address must name one.
    uint16_t tls_port = 0;
    bool has_path = false;
    bool lists_servers = false;  // With commas between them.

    [[nodiscard]] bool asks_for_tls(std::string_view url) const {
        return !tls_prefix.empty() && url.starts_with(tls_prefix);
    }
    [[nodiscard]] bool starts(std::string_view url) const { return url.starts_with(prefix) || asks_for_tls(url); }
    bool operator==(const Scheme&) const = default;
};

// A server that the daemon connects to.
struct Remote {
    Scheme scheme{};
    Address address{};
    std::string target{};  // What follows the host, if the scheme has a path.
    TlsConfig tls{};
    std::string username{};
    std::string password{};
    std::vector<Address> others{};  // More servers of the same cluster.
    std::string sasl = "plain";     // The SASL mechanism, for a protocol that has one.

    // The URL must start with the scheme. No error quotes it, since it may hold a secret.
    static Result<Remote> parse(std::string_view url, const Scheme& scheme);
    [[nodiscard]] std::string_view path() const { return std::string_view(target).substr(0, target.find('?')); }
    // All of the path but an ending that is InfluxDB's. For a webhook it often is the secret.
    [[nodiscard]] std::string_view private_path() const;
    // The URL without its query and its private path.
    [[nodiscard]] std::string text() const;
    bool operator==(const Remote&) const = default;
};

struct HttpConfig {
    Address listen{.port = default_http_port};
    TlsConfig tls{};
    std::vector<std::string> hosts{};  // The names by which it may be called, beside localhost and addresses.
    DecodeOptions writes{.is_bounded = true};
};

struct TuningConfig {
    double cpu_share = 0.25;  // A share of one core.
    size_t memory_bytes = limits::all_mirrors_bytes;
};

// Gives the state folder for a config that has no `state`. If it is unset, such a config keeps nothing.
using DefaultState = std::function<std::filesystem::path(const Address& control)>;

// All but the sources and the sinks, which their connectors read. All paths are absolute.
struct Config {
    Address control{.port = default_control_port};
    TlsConfig control_tls;
    std::optional<HttpConfig> http;
    std::vector<Token> tokens;
    LimitValues limits;
    std::filesystem::path data;
    std::filesystem::path state;  // Empty: nothing is kept.
    std::vector<std::string> sink_names;
    std::vector<std::filesystem::path> scripts;
    TuningConfig tuning;
    size_t workers = 1;
    std::vector<std::string> warnings;
    std::filesystem::path file;                    // The file that it was read from, if any.
    std::vector<std::filesystem::path> tls_files;  // Every certificate and key that it names.

    // The files that no statement may read or write, even inside `data`.
    [[nodiscard]] std::vector<std::filesystem::path> own_paths() const;
};

// Does the text start with `key:`, as no script can?
bool looks_like_config(std::string_view text);

// Cuts the user, the path and the query out of all that looks like a URL.
std::string without_url_secrets(std::string_view text);
// If it may, no message may show a line of it.
bool may_hold_secrets(std::string_view yaml);

}  // namespace decant
