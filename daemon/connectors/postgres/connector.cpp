// The settings of a PostgreSQL sink.
#include <fmt/format.h>
#include <openssl/x509.h>

#include "daemon/connectors/postgres/postgres_outlet.h"
#include "daemon/connectors/registry.h"

namespace decant {
namespace {

// `tls` means the same as for every sink: the server's certificate and name are checked.
void set_pg_tls(const ConnectorSettings& from, const SinkConfig& sink, PgKeywords& keywords) {
    const TlsConfig& tls = sink.remote.tls;
    if (keywords["sslrootcert"] == "system" || tls.is_on) keywords["sslmode"] = "verify-full";
    if (keywords["sslrootcert"] == "system") keywords["sslrootcert"] = X509_get_default_cert_file();
    for (const auto& [keyword, file] : {std::pair{"sslrootcert", tls.ca}, {"sslcert", tls.cert}, {"sslkey", tls.key}}) {
        std::string& path = keywords[keyword];
        if (!file.empty())
            path = file.string();
        else if (!path.empty())
            from.config.tls_files.emplace_back(path = from.values.resolve(path).string());
    }
    if (keywords["sslmode"] == "verify-full" && keywords["sslrootcert"].empty())
        keywords["sslrootcert"] = X509_get_default_cert_file();
    if (keywords["sslmode"] == "require" && keywords["sslrootcert"].empty())
        from.config.warnings.push_back(fmt::format(
            "the sink {} has sslmode=require, which does not check whose server it is; write tls: true", sink.name));
}

Result<PgKeywords> read_keywords(const ConnectorSettings& from, SinkConfig& sink) {
    const auto& [item, settings, values, config, scheme] = from;
    DECANT_LET(url, values.text(settings.at("to")));
    Result<PgKeywords> parsed = parse_pg_url(url);
    if (!parsed) return settings.at("to").error(parsed.error().message, parsed.error().hint);
    PgKeywords& keywords = *parsed;
    DECANT_TRY(values.credentials(settings, sink.remote));
    if (!sink.remote.username.empty()) keywords["user"] = sink.remote.username;
    if (!sink.remote.password.empty()) keywords["password"] = sink.remote.password;
    set_pg_tls(from, sink, keywords);
    if (!is_named_among(keywords["sslmode"], {"", "disable", "allow", "prefer", "require", "verify-ca", "verify-full"}))
        return settings.at("to").error("sslmode is disable, allow, prefer, require, verify-ca or verify-full");
    if (keywords.contains("passfile"))
        config.tls_files.emplace_back(keywords["passfile"] = values.resolve(keywords["passfile"]).string());
    keywords["client_encoding"] = "UTF8";
    keywords["connect_timeout"] = std::to_string(outlet_patience / second);
    keywords.emplace("fallback_application_name", "decant");
    const std::string& host = keywords["host"];
    const std::string& port = keywords["port"];
    sink.address = fmt::format("{}{}{}{}/{}", scheme.prefix, host.find(':') < host.size() ? '[' + host + ']' : host,
                               port.empty() ? "" : ":", port, keywords["dbname"]);
    return parsed;
}

Status read_postgres_sink(const ConnectorSettings& from, SinkConfig& sink) {
    const auto& [item, settings, values, config, scheme] = from;
    DECANT_TRY(check_absent(settings, {"format", "measurement"}, "other sinks than PostgreSQL"));
    if (sink.encode.quality == QualityForm::windows) return item.error("in PostgreSQL quality is inline or none");
    DECANT_LET(keywords, read_keywords(from, sink));
    std::string written = PgTableName().name;
    DECANT_TRY(values.optional(settings, "table", written));
    const std::optional<PgTableName> table = PgTableName::parse(written);
    if (!table)
        return settings.at("table").error("a table is NAME or SCHEMA.NAME", "put a name with a dot in double quotes");

    sink.has_shapes = true;
    sink.encode.topic = shape_label;
    if (!config.state.empty()) sink.encode.revisions = Revisions::marked;
    sink.own_settings = table->quoted();
    for (const auto& [keyword, value] : keywords) sink.own_settings += fmt::format("\n{}={}", keyword, value);
    sink.make_outlet = [own = keywords, pattern = *table](const SinkConfig& its) {
        return std::make_unique<PostgresOutlet>(its, own, pattern);
    };
    return Ok{};
}

}  // namespace

Connector postgres_connector() {
    return {.title = "PostgreSQL",
            .schemes = {{.prefix = "postgres://"}, {.prefix = "postgresql://"}},
            .sink_keys = {"table", "username", "password", "tls"},
            .read_sink = read_postgres_sink};
}

}  // namespace decant
