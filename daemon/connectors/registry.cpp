#include "daemon/connectors/registry.h"

#include <ranges>

#include "daemon/net/tls.h"
#include "engine/data/time_reader.h"
#include "engine/formats/format.h"

namespace decant {
namespace {

using Connectors = std::vector<Connector>;
using Keys = std::vector<std::string>;

bool is_among(const std::string& word, const Keys& words) {
    return std::ranges::count(words, word) > 0;
}

// Such as "a, b or c".
std::string listed(const Keys& words, const std::string& conjunction) {
    if (words.size() < 2) return join(words);
    return fmt::format("{} {} {}", join(std::span(words).first(words.size() - 1)), conjunction, words.back());
}

// `keys`, and then the connectors' own.
Keys with_keys_of(const Connectors& connectors, Keys Connector::* own, Keys keys) {
    for (const Connector& connector : connectors)
        for (const std::string& key : connector.*own)
            if (!is_among(key, keys)) keys.push_back(key);
    return keys;
}

// The titles of the connectors that take the key.
Keys owners_of(const std::string& key, const Connectors& connectors, Keys Connector::* own) {
    Keys titles;
    for (const Connector& connector : connectors)
        if (is_among(key, connector.*own)) titles.push_back(connector.title);
    return titles;
}

Status check_own_keys(const Settings& settings, const Connector& chosen, const Connectors& all, Keys Connector::* own) {
    for (const std::string& key : with_keys_of(all, own, {}))
        if (!is_among(key, chosen.*own))
            DECANT_TRY(check_absent(settings, {key}, listed(owners_of(key, all, own), "and")));
    return Ok{};
}

// The connector that takes `key`, and the address under it. It sets the scheme of `from`.
Result<const Connector*> find_by_scheme(ConnectorSettings& from, const std::string& key, const Connectors& all) {
    DECANT_LET(address, from.values.text(from.settings.at(key)));
    Keys prefixes;
    for (const Connector& connector : all) {
        if (key == "to" ? connector.read_sink == nullptr : !is_among(key, connector.source_keys)) continue;
        for (const Scheme& scheme : connector.schemes) {
            from.scheme = scheme;
            if (scheme.starts(address)) return &connector;
            prefixes.insert(prefixes.end(), {std::string(scheme.prefix), std::string(scheme.tls_prefix)});
        }
    }
    std::erase(prefixes, "");
    return from.settings.at(key).error(
        key == "to" ? "this is no address"
                    : "a source connects to " + listed(owners_of(key, all, &Connector::source_keys), "or"),
        "start it with " + listed(prefixes, "or"));
}

// If a source has the first keys of several connectors, the last of those counts.
Result<const Connector*> find_source_connector(ConnectorSettings& from, const Connectors& all) {
    Keys first_keys;
    for (const Connector& connector : std::views::reverse(all)) {
        if (connector.read_source == nullptr) continue;
        const std::string& key = connector.source_keys.front();
        if (from.settings.contains(key)) return key == "connect" ? find_by_scheme(from, key, all) : &connector;
        std::erase(first_keys, key);
        first_keys.insert(first_keys.begin(), key);
    }
    return from.item.error("a source needs " + listed(first_keys, "or"), "write listen: tcp://127.0.0.1:7401");
}

Status read_source(const Connectors& all, const ValueReader& values, DaemonConfig& config, const ConfigItem& item) {
    const Keys keys{"format", "stream", "columns", "precision", "quality", "where", "set", "unmatched"};
    DECANT_LET(settings, read_map(item, "a source", with_keys_of(all, &Connector::source_keys, keys)));
    ConnectorSettings from{item, settings, values, config};
    DECANT_LET(connector, find_source_connector(from, all));
    DECANT_TRY(check_own_keys(settings, *connector, all, &Connector::source_keys));
    DECANT_TRY(connector->read_source(from));
    config.sources.back()->rank = static_cast<size_t>(connector - all.data());
    return Ok{};
}

// The connector has chosen the default.
Status read_revisions(const ConnectorSettings& from, EncodeOptions& encode) {
    // Only line protocol says which point a row replaces.
    if (encode.revisions == Revisions::overwrite && !format_spec(encode.format).names_stream)
        encode.revisions = Revisions::none;
    if (!from.settings.contains("revisions")) return Ok{};
    bool is_asked = false;
    DECANT_TRY(from.values.optional(from.settings, "revisions", is_asked));
    encode.revisions = is_asked ? Revisions::marked : Revisions::none;
    if (is_asked && from.config.state.empty())
        return from.settings.at("revisions").error("with no state folder no row is revised", "set state");
    return Ok{};
}

Status read_zone(const ConnectorSettings& from, EncodeOptions& encode) {
    std::string name = encode.zone.name();
    DECANT_TRY(from.values.optional(from.settings, "zone", name));
    const Result<Zone> zone = Zone::load(name);
    if (!zone) return from.settings.at("zone").error(zone.error().message, zone.error().hint);
    encode.zone = *zone;
    return Ok{};
}

Status read_sink(const Connectors& all, const ValueReader& values, DaemonConfig& config, const std::string& name,
                 const ConfigItem& item) {
    const Keys keys{"to", "format", "quality", "measurement", "spool", "revisions", "zone"};
    DECANT_LET(settings, read_map(item, "a sink", with_keys_of(all, &Connector::sink_keys, keys)));
    if (!settings.contains("to")) return item.error("a sink needs to", "write to: \"file:clean.csv\"");
    ConnectorSettings from{item, settings, values, config};
    DECANT_LET(connector, find_by_scheme(from, "to", all));
    SinkConfig sink{name};
    DECANT_TRY(values.choice(settings, "quality", quality_form_names(), parse_quality_form, sink.encode.quality));
    DECANT_TRY(values.optional(settings, "measurement", sink.encode.measurement));
    DECANT_TRY(read_zone(from, sink.encode));
    DECANT_TRY(connector->read_sink(from, sink));
    DECANT_TRY(check_own_keys(settings, *connector, all, &Connector::sink_keys));
    DECANT_TRY(values.choice(settings, "format", format_names(FormatUse::exchange), parse_format, sink.encode.format));
    DECANT_TRY(read_revisions(from, sink.encode));
    sink.spool_bytes = config.state.empty() ? limits::sink_bytes : limits::spool_bytes;
    DECANT_TRY(values.optional(settings, "spool", sink.spool_bytes));
    if (sink.spool_bytes < limits::key_bytes) return settings.at("spool").error("a spool has 1KB at least");
    for (const SinkConfig& other : config.sinks)
        if ((other.file == sink.file && !sink.file.empty()) || same_name(other.name, name))
            return settings.at("to").error(
                fmt::format("the sinks {} and {} have the same file or name", other.name, name));
    config.sinks.push_back(sink);
    return Ok{};
}

}  // namespace

Status ConnectorSettings::read_decoding(DecodeOptions& decode) const {
    DECANT_TRY(values.selection(settings, decode.selection));
    for (const SinkConfig& sink : config.sinks)
        if (sink.has_shapes && same_name(sink.name, decode.selection.unmatched))
            return settings.at("unmatched").error("the sink " + sink.name + " takes only the rows of queries");
    DECANT_TRY(values.choice(settings, "format", format_names(FormatUse::input, Format::line), parse_input_format,
                             decode.format));
    DECANT_TRY(values.choice(settings, "precision", {"s", "ms", "us", "ns"}, parse_time_unit, decode.precision));
    DECANT_TRY(values.optional(settings, "stream", decode.stream));
    decode.is_bounded = settings.contains("connect");  // A broker gives whole messages.
    QualityForm quality = QualityForm::inline_columns;
    DECANT_TRY(values.choice(settings, "quality", {"inline", "windows"}, parse_quality_form, quality));
    decode.expects_records = quality == QualityForm::windows;
    if (!format_spec(decode.format).names_stream && decode.stream.empty())
        return item.error("a source of JSON or CSV needs stream", "only line protocol names its own");
    if (settings.contains("precision") && !format_spec(decode.format).has_timestamp)
        return settings.at("precision").error("precision is for line protocol", "give the TIME column a UNIT");
    if (!settings.contains("columns")) return Ok{};
    if (!format_spec(decode.format).has_header) return settings.at("columns").error("columns is for CSV");
    DECANT_LET(columns, values.texts(settings.at("columns")));
    decode.columns = columns;
    return Ok{};
}

Status ConnectorSettings::read_remote(SinkConfig& sink) const {
    DECANT_LET(remote, values.remote(settings, "to", scheme));
    sink.remote = remote;
    sink.address = remote.text();
    return Ok{};
}

Status DaemonConfig::load() const {
    // A client reads its files at each connection, so these contexts are not kept.
    for (const SinkConfig& sink : sinks)
        if (sink.remote.tls.is_on) DECANT_TRY(tls_for_client(sink.remote.tls));
    for (const auto& source : sources) DECANT_TRY(source->load());
    return Ok{};
}

#define DECANT_MAKE_CONNECTOR(name) name##_connector(),
std::vector<Connector> built_in_connectors() {
    return {DECANT_CONNECTORS(DECANT_MAKE_CONNECTOR)};
}

Result<DaemonConfig> read_config(std::string yaml, const std::filesystem::path& folder, const Variables& variables,
                                 const std::vector<Connector>& connectors, const DefaultState& default_state) {
    DaemonConfig config;
    const ValueReader values(folder, variables, bind_filter, config);
    DECANT_TRY(parse_config(std::move(yaml), values,
                            {std::bind_front(read_source, connectors, values, std::ref(config)),
                             std::bind_front(read_sink, connectors, values, std::ref(config))},
                            default_state, config));
    for (const Connector& connector : connectors)
        if (connector.finish != nullptr) connector.finish(config);
    return config;
}

}  // namespace decant
