// Rows by POST: to InfluxDB, or to a webhook.
#include "daemon/connectors/http/http_outlet.h"
#include "daemon/connectors/registry.h"

namespace decant {
namespace {

Status read_http_sink(const ConnectorSettings& from, SinkConfig& sink) {
    const auto& [item, settings, values, config, scheme] = from;
    DECANT_TRY(from.read_remote(sink));
    const size_t precision = sink.remote.target.find("precision=");
    if (precision != std::string::npos && !sink.remote.target.substr(precision).starts_with("precision=n"))
        return settings.at("to").error("times are sent in nanoseconds", "leave precision out");
    const bool is_third_version = sink.remote.path().ends_with("/api/v3/write_lp");
    if (is_third_version || sink.remote.path().ends_with("/write")) {
        sink.encode.format = Format::line;
        sink.encode.revisions = Revisions::overwrite;
    }
    // InfluxDB 3 would guess the unit from the size of each time.
    if (is_third_version && precision == std::string::npos)
        sink.remote.target +=
            sink.remote.target.find('?') == std::string::npos ? "?precision=nanosecond" : "&precision=nanosecond";
    PostOptions options;
    DECANT_TRY(values.optional(settings, "gzip", options.gzip));
    DECANT_TRY(values.optional(settings, "batch", options.batch_rows));
    if (options.batch_rows == 0) return settings.at("batch").error("a batch has a row at least");
    sink.own_settings = fmt::format("{} {}", options.batch_rows, options.gzip);
    DECANT_LET(headers, settings.contains("headers") ? read_map(settings.at("headers"), "headers", {}) : Settings());
    for (const auto& [name, header] : headers) {
        DECANT_LET(value, values.text(header));
        if (name.find_first_of(": \r\n") != std::string::npos || value.find_first_of("\r\n") != std::string::npos)
            return header.error("this cannot be sent as a header");
        options.headers.emplace(name, value);
        sink.own_settings += fmt::format("\n{}: {}", name, value);
    }
    sink.make_outlet = [options](const SinkConfig& its) { return std::make_unique<HttpOutlet>(its, options); };
    return Ok{};
}

}  // namespace

Connector http_connector() {
    return {.title = "HTTP",
            .schemes = {{.prefix = "http://", .tls_prefix = "https://", .port = 80, .tls_port = 443, .has_path = true}},
            .sink_keys = {"headers", "batch", "gzip", "username", "password", "tls"},
            .read_sink = read_http_sink};
}

}  // namespace decant
