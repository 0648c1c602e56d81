// Rows by POST: to InfluxDB, or to a webhook.
#include <charconv>
#include <chrono>
#include <spdlog/spdlog.h>

#include "daemon/connectors/registry.h"
#include "daemon/io/unpacking.h"
#include "daemon/net/http_client.h"

namespace decant {
namespace {

// The number after the last `label` in the text, or 0.
uint64_t number_after(std::string_view text, std::string_view label) {
    const size_t place = text.rfind(label);
    uint64_t number = 0;
    if (place != std::string_view::npos) std::from_chars(text.substr(place + label.size()).begin(), text.end(), number);
    return number;
}

struct PostOptions {
    HttpClient::Headers headers{};
    size_t batch_rows = 5'000;
    bool gzip = false;
};

HttpClient::Headers headers_of(const SinkConfig& config, const PostOptions& options) {
    HttpClient::Headers headers = options.headers;
    const FormatSpec& format = format_spec(config.encode.format);
    const bool is_single = options.batch_rows == 1 && !format.single_row_content_type.empty();
    headers.emplace("Content-Type", is_single ? format.single_row_content_type : format.content_type);
    if (options.gzip) headers["Content-Encoding"] = "gzip";
    return headers;
}

class HttpOutlet final : public Outlet {
public:
    HttpOutlet(SinkConfig config, PostOptions options) : config_(std::move(config)), options_(std::move(options)) {}

    // One request at a time.
    Result<Delivery> deliver(const Chunk& chunk) override {
        if (Clock::now() < not_before_) return last_refusal_;
        const std::vector<std::string_view> rows = rows_of(chunk);
        if (chunk.parts_done >= rows.size()) return Delivery{};
        const auto batch =
            std::span(rows).subspan(chunk.parts_done, std::min(batch_rows_, rows.size() - chunk.parts_done));
        const std::string text = chunk.header + std::string(batch.front().begin(), batch.back().end());
        DECANT_LET(response, client_.post(options_.gzip ? gzipped(text) : text));
        const bool is_last = chunk.parts_done + batch.size() == rows.size();
        if (response.status / 100 == 2) {
            batch_rows_ = std::min(options_.batch_rows, 2 * batch_rows_);
            return Delivery{0, batch.size(), is_last};
        }
        if (response.status != 400 && response.status != 413 && response.status != 422) return wait_after(response);
        const uint64_t dropped = number_after(response.body, "dropped=");
        if (dropped == 0 && batch.size() > 1) {
            // The batch is halved until the bad row is alone, so that no other row is lost.
            batch_rows_ = batch.size() / 2;
            return Delivery{.is_whole = false};
        }
        if (!std::exchange(has_complained_, true))
            spdlog::error("{} refuses rows, which SHOW SINKS counts as lost: {} {}", config_.place(), response.status,
                          trim(response.body.substr(0, limits::reject_text_bytes)));
        return Delivery{std::max<uint64_t>(dropped, 1), batch.size(), is_last};
    }

private:
    using Clock = std::chrono::steady_clock;

    Error wait_after(const HttpReply& response) {
        not_before_ = Clock::now() + std::chrono::seconds(std::clamp<int64_t>(response.retry_after_s, 0, 60));
        return last_refusal_ = Error{"refused", fmt::format("it answers {}", response.status)};
    }

    SinkConfig config_;
    PostOptions options_;
    HttpClient client_{config_.remote, headers_of(config_, options_), outlet_patience};
    size_t batch_rows_ = options_.batch_rows;
    bool has_complained_ = false;
    Clock::time_point not_before_;
    Error last_refusal_;
};

Status read_http_sink(const ConnectorSettings& from, SinkConfig& sink) {
    const auto& [item, settings, values, config, scheme] = from;
    DECANT_TRY(from.read_remote(sink));
    const size_t precision = sink.remote.target.find("precision=");
    if (precision != std::string::npos && !sink.remote.target.substr(precision).starts_with("precision=n"))
        return settings.at("to").error("times are sent in nanoseconds", "leave precision out");
    if (sink.address.ends_with("/write")) sink.encode.format = Format::line;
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
