// Strict reading of YAML, for config/ and for the connectors.
#pragma once

#include <algorithm>
#include <fmt/format.h>
#include <functional>
#include <map>
#include <yaml-cpp/yaml.h>

#include "config/config.h"
#include "engine/base/text.h"

namespace decant {

Error bad_config(const YAML::Mark& mark, std::string message, std::string hint = {});

struct ConfigItem {
    YAML::Node key;
    YAML::Node value;

    // An empty value has no place of its own.
    [[nodiscard]] Error error(std::string message, std::string hint = {}) const {
        return bad_config((value.IsNull() ? key : value).Mark(), std::move(message), std::move(hint));
    }
};
using Settings = std::map<std::string, ConfigItem>;

// With no `known`, any key will do.
Result<Settings> read_map(const ConfigItem& map, const std::string& what, const std::vector<std::string>& known);
Result<std::vector<ConfigItem>> read_list(const ConfigItem& list);
// Fails for the first of `keys` that is there.
Status check_absent(const Settings& settings, const std::vector<std::string>& keys, const std::string& belongs_to);
// Throws for YAML that is not valid.
Status check_one_document(const std::string& yaml);

using Variables = std::function<std::optional<std::string>(const std::string& name)>;
using FilterBinder = Result<std::shared_ptr<const FilterSpec>> (*)(const std::string& text);

// Reads the values of one file.
class ValueReader {
public:
    // Paths are relative to `folder`. `config` is the one being read, which learns of every TLS file.
    ValueReader(std::filesystem::path folder, const Variables& variables, FilterBinder bind_filter, Config& config)
        : folder_(std::move(folder)), variables_(variables), bind_filter_(bind_filter), config_(config) {}

    [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
    [[nodiscard]] std::filesystem::path resolve(const std::string& path) const {
        return (folder_ / path).lexically_normal();
    }
    [[nodiscard]] Result<std::string> text(const ConfigItem& setting) const;
    [[nodiscard]] Result<std::vector<std::string>> texts(const ConfigItem& list) const;
    [[nodiscard]] Result<Address> address(const ConfigItem& setting) const;
    // The address under `key`, with its username, password and tls.
    [[nodiscard]] Result<Remote> remote(const Settings& settings, const std::string& key, const Scheme& scheme) const;
    // Reads username, password and tls.
    Status credentials(const Settings& settings, Remote& target) const;
    // A number from `least` to `most`, and then `unit`.
    [[nodiscard]] Result<double> amount(const ConfigItem& setting, std::string_view unit, double least,
                                        double most) const;

    // The readers below leave `target` alone if the key is not there.
    template <class T, class Parse>
    Status choice(const Settings& settings, const std::string& key, const std::vector<std::string>& choices,
                  const Parse& parse, T& target) const {
        if (!settings.contains(key)) return Ok{};
        DECANT_LET(written, text(settings.at(key)));
        const std::optional<T> chosen = parse(written);
        if (!chosen || (!choices.empty() && std::ranges::count(choices, lower(written)) == 0))
            return settings.at(key).error(fmt::format("no {} {}", key, quote(written)), suggest(written, choices));
        target = *chosen;
        return Ok{};
    }
    Status optional(const Settings& settings, const std::string& key, std::string& target) const;
    Status optional(const Settings& settings, const std::string& key, std::filesystem::path& target) const;
    Status optional(const Settings& settings, const std::string& key, bool& target) const;
    Status optional(const Settings& settings, const std::string& key, size_t& target) const;
    // The certificate and key of a listener.
    Status optional(const Settings& settings, const std::string& key, TlsConfig& target) const;
    // Reads `where`, `set` and `unmatched`.
    Status selection(const Settings& settings, Selection& target) const;

private:
    Status read_tls_files(const Settings& files, TlsConfig& target) const;

    std::filesystem::path folder_;
    const Variables& variables_;
    FilterBinder bind_filter_;
    Config& config_;
};

// Each is called with one item of `sources` or of `sinks`.
struct ConnectorReaders {
    std::function<Status(const ConfigItem& item)> read_source;
    std::function<Status(const std::string& name, const ConfigItem& item)> read_sink;
};

// The span of an error is in `yaml`. A failure leaves `config` half filled.
Status parse_config(std::string yaml, const ValueReader& values, const ConnectorReaders& connectors,
                    const DefaultState& default_state, Config& config);

}  // namespace decant
