// The connectors that the daemon knows, and how each reads its part of the config.
#pragma once

#include "config/settings.h"
#include "daemon/connectors/source.h"

// Each has a folder, which defines NAME_connector(). Messages and SHOW SOURCES list them in this order.
#define DECANT_CONNECTORS(ADD) \
    ADD(socket)                \
    ADD(http)                  \
    ADD(mqtt)                  \
    ADD(kafka)                 \
    ADD(postgres)              \
    ADD(file)

namespace decant {

struct DaemonConfig : Config {
    // Reads the files that the sources and sinks name, so that a fault in them shows before anything changes.
    [[nodiscard]] Status load() const;

    std::vector<std::shared_ptr<SourceSpec>> sources;  // With the control port and the HTTP port.
    std::vector<SinkConfig> sinks;
    ByName<std::string> shared_streams;  // Streams that run in parts, each with what shares it out.
};

// One source or sink of the config, for its connector to read.
struct ConnectorSettings {
    // Reads format, stream, columns, precision, quality, where, set and unmatched.
    Status read_decoding(DecodeOptions& decode) const;
    // Reads `connect` as the address of a server, with username, password and tls.
    [[nodiscard]] Result<Remote> read_server() const { return values.remote(settings, "connect", scheme); }
    // Reads `to` likewise.
    Status read_remote(SinkConfig& sink) const;
    // The sources of this type that came before in the config.
    template <class Spec>
    [[nodiscard]] std::vector<const Spec*> earlier() const {
        std::vector<const Spec*> specs;
        for (const auto& source : config.sources)
            if (const auto* spec = dynamic_cast<const Spec*>(source.get())) specs.push_back(spec);
        return specs;
    }

    const ConfigItem& item;
    const Settings& settings;
    const ValueReader& values;
    DaemonConfig& config;
    Scheme scheme{};  // Of the address under `connect` or `to`.
};

struct Connector {
    std::string title;              // As in "qos is for MQTT".
    std::vector<Scheme> schemes{};  // It takes the sources that `connect`, and the sinks that go `to`, these.

    // Beside those of `read_decoding`. The first makes an item of `sources` this connector's.
    std::vector<std::string> source_keys{};
    // Adds the source to the config.
    Status (*read_source)(const ConnectorSettings& from) = nullptr;

    // Beside to, format, quality, measurement, spool, revisions and zone.
    std::vector<std::string> sink_keys{};
    // Sets `make_outlet`. The sink has its quality already, and the config may override its format and revisions.
    Status (*read_sink)(const ConnectorSettings& from, SinkConfig& sink) = nullptr;

    // Adds the sources that the config implies without listing them, once it is read.
    void (*finish)(DaemonConfig& config) = nullptr;
};

#define DECANT_DECLARE_CONNECTOR(name) Connector name##_connector();
DECANT_CONNECTORS(DECANT_DECLARE_CONNECTOR)

std::vector<Connector> built_in_connectors();

// Paths in `yaml` are relative to `folder`. The span of an error is in `yaml`.
Result<DaemonConfig> read_config(std::string yaml, const std::filesystem::path& folder, const Variables& variables,
                                 const std::vector<Connector>& connectors = built_in_connectors(),
                                 const DefaultState& default_state = {});

}  // namespace decant
