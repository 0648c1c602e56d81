#include "config/config.h"

#include "config/settings.h"
#include "engine/base/collect.h"

namespace decant {
namespace {

namespace fs = std::filesystem;

std::string hint_for_yaml(std::string_view yaml) {
    if (yaml.find("\n\t") != std::string_view::npos) return "indent with spaces, not tabs";
    if (yaml.find("\xC2\xA0") != std::string_view::npos) return "it has a no-break space; use a plain one";
    return yaml.starts_with("```") ? "remove the lines with backticks" : "";
}

class Reader {
public:
    Reader(const ValueReader& values, const ConnectorReaders& connectors, Config& config)
        : values_(values), connectors_(connectors), config_(config) {}

    Status read(const YAML::Node& root, const DefaultState& default_state) {
        DECANT_LET(settings, read_map({root, root}, "the config",
                                      {"control", "http", "state", "data", "sources", "sinks", "scripts", "tuning",
                                       "tokens", "limits", "workers"}));
        DECANT_TRY(values_.optional(settings, "data", config_.data));
        DECANT_TRY(values_.optional(settings, "workers", config_.workers));
        if (config_.workers == 0 || config_.workers > most_workers)
            return settings.at("workers").error(fmt::format("workers is from 1 to {}", most_workers));
        // Each is read after those that it depends on.
        for (const auto& [key, reader] : {std::pair{"tokens", &Reader::read_tokens},
                                          {"limits", &Reader::read_limits},
                                          {"control", &Reader::read_control},
                                          {"tuning", &Reader::read_tuning},
                                          {"state", &Reader::read_state}})
            if (settings.contains(key)) DECANT_TRY((this->*reader)(settings.at(key)));
        if (!settings.contains("state") && default_state) config_.state = default_state(config_.control);
        for (const auto& [key, reader] : {std::pair{"sinks", &Reader::read_sinks},
                                          {"http", &Reader::read_http},
                                          {"sources", &Reader::read_sources},
                                          {"scripts", &Reader::read_scripts}})
            if (settings.contains(key)) DECANT_TRY((this->*reader)(settings.at(key)));
        return Ok{};
    }

private:
    Status read_state(const ConfigItem& setting) {
        DECANT_LET(folder, values_.text(setting));
        if (same_name(folder, "none")) return Ok{};
        config_.state = values_.resolve(folder);
        if (std::ranges::any_of(std::array{"off", "no", "false"},
                                [&](const char* word) { return same_name(folder, word); }))
            config_.warnings.push_back(
                fmt::format("state is a folder named {}; to keep none, write state: none", folder));
        return Ok{};
    }

    Status read_tokens(const ConfigItem& setting) {
        DECANT_LET(tokens, read_map(setting, "tokens", {}));
        for (const auto& [name, token] : tokens) DECANT_TRY(read_token(name, token));
        return Ok{};
    }

    // No error quotes what is written here, since a slip may have put the secret anywhere.
    Status read_token(const std::string& name, const ConfigItem& token) {
        constexpr size_t shortest_secret = 12;
        const auto parts = read_map(token, "a token", {"secret", "role"});
        if (!parts || parts->size() < 2) return token.error("a token is {secret: TEXT, role: read, write or admin}");
        DECANT_LET(secret, values_.text(parts->at("secret")));
        DECANT_LET(role, values_.text(parts->at("role")));
        const auto* const known = std::ranges::find(role_names, role);
        if (known == role_names.end()) return parts->at("role").error("a role is read, write or admin");
        if (secret.size() < shortest_secret || secret.size() > limits::greeting_bytes / 4)
            return parts->at("secret").error(
                fmt::format("a secret has from {} to {} bytes", shortest_secret, limits::greeting_bytes / 4),
                "make one with openssl rand -hex 16");
        if (std::ranges::count(config_.tokens, secret, &Token::secret) > 0)
            return parts->at("secret").error("two tokens have the same secret");
        config_.tokens.push_back({name, secret, static_cast<Role>(known - role_names.begin())});
        return Ok{};
    }

    Status read_limits(const ConfigItem& setting) {
        DECANT_LET(settings, read_map(setting, "limits", {}));
        for (const auto& [name, limit] : settings) {
            DECANT_LET(text, values_.text(limit));
            const Result<size_t> value = parse_limit(name, text);
            if (!value) return limit.error(value.error().message, value.error().hint);
            config_.limits[name] = *value;
        }
        return Ok{};
    }

    // The control port or the HTTP port: an address, or {listen, tls}.
    Status read_port(const ConfigItem& setting, Address& listen, TlsConfig& tls, const std::vector<std::string>& keys) {
        const std::string what = setting.key.Scalar();
        DECANT_LET(parts, (setting.value.IsMap() ? read_map(setting, what, keys) : Settings{{"listen", setting}}));
        if (!parts.contains("listen")) return setting.error(what + " needs listen");
        DECANT_LET(address, values_.address(parts.at("listen")));
        DECANT_TRY(values_.optional(parts, "tls", tls));
        if (address.kind == Address::Kind::udp) return setting.error(what + " needs TCP or a unix socket");
        if (!address.is_loopback() && config_.tokens.empty())
            return setting.error(what + " listens beyond loopback only with a token",
                                 "add tokens, or use 127.0.0.1 or a unix socket");
        if (!address.is_loopback() && !tls.is_on)
            config_.warnings.push_back(what + " has no tls, so its tokens cross the network in the clear");
        listen = address;
        return Ok{};
    }

    Status read_control(const ConfigItem& setting) {
        return read_port(setting, config_.control, config_.control_tls, {"listen", "tls"});
    }

    Status read_http(const ConfigItem& setting) {
        HttpConfig& http = config_.http.emplace();
        DECANT_TRY(read_port(setting, http.listen, http.tls, {"listen", "tls", "hosts", "where", "set", "unmatched"}));
        DECANT_LET(settings, setting.value.IsMap() ? read_map(setting, "http", {}) : Settings());
        DECANT_TRY(values_.selection(settings, http.writes.selection));
        if (!settings.contains("hosts")) return Ok{};
        DECANT_LET(hosts, values_.texts(settings.at("hosts")));
        http.hosts = collect(hosts, lower);
        return Ok{};
    }

    Status read_tuning(const ConfigItem& setting) {
        constexpr double megabyte = 1 << 20;
        DECANT_LET(settings, read_map(setting, "tuning", {"cpu", "memory"}));
        if (settings.contains("cpu")) {
            DECANT_LET(percent, values_.amount(settings.at("cpu"), "%", 1, 100));
            config_.tuning.cpu_share = percent / 100;
        }
        if (settings.contains("memory")) {
            DECANT_LET(megabytes, values_.amount(settings.at("memory"), "MB", 1, 1e6));
            config_.tuning.memory_bytes = static_cast<size_t>(megabytes * megabyte);
        }
        return Ok{};
    }

    Status read_sinks(const ConfigItem& setting) {
        DECANT_LET(sinks, read_map(setting, "sinks", {}));
        for (const auto& [name, sink] : sinks) {
            DECANT_TRY(connectors_.read_sink(name, sink));
            config_.sink_names.push_back(name);
        }
        return Ok{};
    }

    Status read_sources(const ConfigItem& setting) {
        DECANT_LET(items, read_list(setting));
        for (const ConfigItem& item : items) DECANT_TRY(connectors_.read_source(item));
        return Ok{};
    }

    Status read_scripts(const ConfigItem& setting) {
        DECANT_LET(paths, values_.texts(setting));
        for (const std::string& path : paths) config_.scripts.push_back(values_.resolve(path));
        return Ok{};
    }

    const ValueReader& values_;
    const ConnectorReaders& connectors_;
    Config& config_;
};

}  // namespace

std::vector<fs::path> Config::own_paths() const {
    std::vector<fs::path> paths = scripts;
    paths.insert(paths.end(), {file, state});
    paths.insert(paths.end(), tls_files.begin(), tls_files.end());
    std::erase(paths, fs::path());
    return paths;
}

bool looks_like_config(std::string_view text) {
    for (std::string_view line : split(without_byte_order_mark(text), '\n')) {
        line = trim(line);
        if (line.empty() || line.starts_with('#') || line.starts_with("--")) continue;
        return line.starts_with('{') || line.find(':') < line.find(' ');
    }
    return false;
}

bool may_hold_secrets(std::string_view yaml) {
    const std::string text = lower(yaml);
    return without_url_secrets(text) != text ||
           std::ranges::any_of(std::array{"token", "secret", "pass", "authoriz", "headers", "@", "p="},
                               [&](const char* word) { return text.find(word) != std::string::npos; });
}

Status parse_config(std::string yaml, const ValueReader& values, const ConnectorReaders& connectors,
                    const DefaultState& default_state, Config& config) {
    config.data = values.folder();
    if (yaml.find('\n') == std::string::npos) std::ranges::replace(yaml, '\r', '\n');
    try {
        DECANT_TRY(check_one_document(yaml));
        const Status read = Reader(values, connectors, config).read(YAML::Load(yaml), default_state);
        if (read) return Ok{};
        // The message may quote a URL that was put in the wrong place.
        Error error = read.error();
        error.message = without_url_secrets(error.message);
        return error;
    } catch (const YAML::Exception& exception) {
        // Some of the library's messages quote the text.
        return bad_config(exception.mark,
                          "this is not valid YAML: " +
                              exception.msg.substr(0, may_hold_secrets(yaml) ? exception.msg.find(':') : SIZE_MAX),
                          hint_for_yaml(yaml));
    }
}

}  // namespace decant
