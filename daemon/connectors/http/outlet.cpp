// Rows by POST: to InfluxDB, or to a webhook.
#include "daemon/connectors/outlet.h"

#include <charconv>
#include <chrono>
#include <spdlog/spdlog.h>

#include "daemon/http/messages.h"
#include "daemon/io/unpacking.h"
#include "daemon/net/dialer.h"

namespace decant {
namespace {

// 0 if there is none.
uint64_t number_after(std::string_view text, std::string_view label) {
    const size_t place = text.rfind(label);
    uint64_t number = 0;
    if (place != std::string_view::npos) std::from_chars(text.substr(place + label.size()).begin(), text.end(), number);
    return number;
}

class HttpOutlet final : public Outlet {
public:
    explicit HttpOutlet(SinkConfig config) : config_(std::move(config)) {}

    // One request at a time.
    Result<Delivery> deliver(const Chunk& chunk) override {
        if (Clock::now() < not_before_) return last_refusal_;
        const std::vector<std::string_view> rows = rows_of(chunk);
        if (chunk.parts_done >= rows.size()) return Delivery{};
        const auto batch =
            std::span(rows).subspan(chunk.parts_done, std::min(batch_rows_, rows.size() - chunk.parts_done));
        DECANT_LET(response, post(chunk.header + std::string(batch.front().begin(), batch.back().end())));
        const bool is_last = chunk.parts_done + batch.size() == rows.size();
        if (response.status / 100 == 2) {
            batch_rows_ = std::min(config_.batch_rows, 2 * batch_rows_);
            return Delivery{0, batch.size(), is_last};
        }
        if (response.status != 400 && response.status != 413 && response.status != 422) return wait_after(response);
        const uint64_t dropped = number_after(response.body, "dropped=");
        if (dropped == 0 && batch.size() > 1) {
            // So that a bad row costs only itself.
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

    Error wait_after(const HttpMessage& response) {
        const uint64_t pause = std::min<uint64_t>(number_after("=" + response.header("Retry-After"), "="), 60);
        not_before_ = Clock::now() + std::chrono::seconds(pause);
        return last_refusal_ = Error{"refused", fmt::format("it answers {}", response.status)};
    }

    [[nodiscard]] std::string request_for(const std::string& text) const {
        const Remote& remote = config_.remote;
        const std::string body = config_.gzip ? gzipped(text) : text;
        HttpFields headers(config_.headers.begin(), config_.headers.end());
        const FormatSpec& format = format_spec(config_.encode.format);
        const bool is_single = config_.batch_rows == 1 && !format.single_row_content_type.empty();
        headers.insert(
            {{"Host", remote.address.text().substr(std::string_view("tcp://").size())},
             {"User-Agent", "decant"},
             {"Content-Type", std::string(is_single ? format.single_row_content_type : format.content_type)}});
        if (!remote.username.empty() || !remote.password.empty())
            headers.emplace("Authorization", remote.username.empty()
                                                 ? "Bearer " + remote.password
                                                 : "Basic " + to_base64(remote.username + ':' + remote.password));
        if (config_.gzip) headers["Content-Encoding"] = "gzip";
        headers["Content-Length"] = std::to_string(body.size());
        std::string request = "POST " + remote.target + " HTTP/1.1\r\n";
        for (const auto& [name, value] : headers) request += fmt::format("{}: {}\r\n", name, value);
        return request + "\r\n" + body;
    }

    Result<HttpMessage> post(const std::string& text) {
        if (!socket_ || socket_->is_closed_by_peer()) {
            DECANT_LET(socket, Dialed::connect(config_.remote.address, config_.remote.tls, outlet_patience));
            socket_ = std::make_unique<Dialed>(std::move(socket));
        }
        // A server may answer before it has read all, and close.
        const Status sent = socket_->send(request_for(text));
        Result<HttpMessage> response = read_response();
        if (!sent || !response || !response->keeps_alive) socket_.reset();
        return sent || response ? response : sent.error();
    }

    Result<HttpMessage> read_response() {
        std::string bytes;
        for (auto reader = HttpReader::of_response();;) {
            const size_t unread = bytes.size();
            DECANT_TRY(reader->read(bytes));
            if (reader->is_done()) {
                HttpMessage response = std::exchange(reader, HttpReader::of_response())->take();
                if (response.status >= 200) return response;
            }
            if (bytes.size() < unread) continue;
            DECANT_TRY(socket_->receive(bytes));
            if (bytes.size() == unread) reader->end();
            if (bytes.size() == unread && !reader->is_done())
                return Error{"connection_lost", "it closes with no answer"};
        }
    }

    SinkConfig config_;
    std::unique_ptr<Dialed> socket_;
    size_t batch_rows_ = config_.batch_rows;
    bool has_complained_ = false;
    Clock::time_point not_before_;
    Error last_refusal_;
};

}  // namespace

std::unique_ptr<Outlet> make_http_outlet(const SinkConfig& config) {
    return std::make_unique<HttpOutlet>(config);
}

}  // namespace decant
