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
constexpr uint16_t default_line_port = 7401;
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

// A server that the daemon connects to.
struct Remote {
    enum class Protocol : uint8_t { none, plain, http, mqtt, kafka };

    Protocol protocol = Protocol::none;
    Address address{};
    std::string target{};  // What follows the host in an HTTP address.
    TlsConfig tls{};
    std::string username{};
    std::string password{};
    std::vector<Address> others{};  // More brokers of the same Kafka cluster.
    std::string sasl = "plain";     // How Kafka is given the password.

    // No error quotes it, since it may hold a secret.
    static Result<Remote> parse(std::string_view url);
    // Without the query, for the same reason.
    [[nodiscard]] std::string text() const;
    bool operator==(const Remote&) const = default;
};

struct MqttSourceConfig {
    Remote broker;
    std::string topic{};
    int qos = 1;
    std::string client_id{};
    DecodeOptions decode{};
};

struct KafkaSourceConfig {
    Remote brokers;
    std::string topic{};
    std::string group{};  // Empty: it reads every partition itself.
    Duration session = 10 * second;
    DecodeOptions decode{};

    // Where the group keeps its snapshots.
    [[nodiscard]] std::string state_topic() const { return "decant." + group + '.' + topic; }
};

struct WatchConfig {
    std::string pattern;
    DecodeOptions decode{};
    bool detects_format = false;
};

struct HttpConfig {
    Address listen{.port = default_http_port};
    TlsConfig tls{};
    std::vector<std::string> hosts{};  // By which it may be called, beside localhost and addresses.
    DecodeOptions writes{};
};

struct SourceConfig {
    Address listen;
    DecodeOptions decode{};
    TlsConfig tls{};
    bool is_open = false;  // It asks for no token.
};

struct SinkConfig {
    std::string name;
    std::filesystem::path file{};
    EncodeOptions encode{};
    size_t spool_bytes = 0;
    Remote remote{};  // Unless it is a file.
    std::string kafka_topic{};
    int qos = 1;
    bool retain = false;
    std::map<std::string, std::string> headers{};
    size_t batch_rows = 5'000;
    bool gzip = false;

    // For messages: it holds no secret.
    [[nodiscard]] std::string place() const { return file.empty() ? remote.text() : file.string(); }
    bool operator==(const SinkConfig&) const = default;
};

struct TuningConfig {
    double cpu_share = 0.25;  // Of one core.
    size_t memory_bytes = limits::all_mirrors_bytes;
};

// Do they read the same bytes alike?
bool reads_alike(const DecodeOptions& one, const DecodeOptions& other);

// All paths are absolute.
struct Config {
    Address control{.port = default_control_port};
    TlsConfig control_tls;
    std::optional<HttpConfig> http;
    std::vector<Token> tokens;
    LimitValues limits;
    std::filesystem::path data;
    std::filesystem::path state;  // Empty: nothing is kept.
    std::vector<SourceConfig> sources;
    std::vector<MqttSourceConfig> subscriptions;
    std::vector<KafkaSourceConfig> topics;
    std::vector<WatchConfig> watches;
    std::vector<SinkConfig> sinks;
    std::vector<std::filesystem::path> scripts;
    TuningConfig tuning;
    size_t workers = 1;
    std::vector<std::string> warnings;
    std::filesystem::path file;  // That it was read from, if any.

    // What no statement may read or write, even inside `data`.
    [[nodiscard]] std::vector<std::filesystem::path> own_paths() const;
    // Those that a Kafka group shares out.
    [[nodiscard]] std::map<std::string, std::string, NameOrder> shared_streams() const;
};

// What `decant serve` uses with no file.
Config default_config(const std::filesystem::path& folder);

// Does it start with `key:`, as no script can?
bool looks_like_config(std::string_view text);

// If so, no message may show a line of it.
bool may_hold_secrets(std::string_view yaml);

using Variables = std::function<std::optional<std::string>(const std::string& name)>;
using FilterBinder = Result<std::shared_ptr<const FilterSpec>> (*)(const std::string& text);

// Paths in `yaml` are relative to `folder`. The span of an error is in `yaml`.
Result<Config> parse_config(std::string yaml, const std::filesystem::path& folder, const Variables& variables,
                            FilterBinder bind_filter);

}  // namespace decant
