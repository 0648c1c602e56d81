#include "daemon/http/session.h"

#include <chrono>

#include "daemon/http/event_stream.h"
#include "daemon/http/guard.h"
#include "daemon/http/influx_write.h"
#include "daemon/http/routes.h"
#include "daemon/http/sensors_route.h"
#include "engine/base/buffers.h"

namespace decant {
namespace {

class HttpSession final : public Session, public std::enable_shared_from_this<HttpSession> {
public:
    HttpSession(const HttpContext& context, DecodeOptions writes, Link& link, uint64_t& denied)
        : context_(context), writes_(std::move(writes)), link_(link), denied_(denied) {
        writes_.origin = link.peer();
    }

    void receive(std::string_view bytes) override {
        if (tail_ || is_over_) return;
        unread_ += bytes;
        if (head_) wait(limits::http_idle_seconds);
        read_requests();
    }

    void end_of_input() override {
        input_ended_ = true;
        // A client that has closed only its own half keeps its tail. One that is gone answers this with a reset.
        if (tail_) return link_.send(":\n\n");
        return is_over_ ? link_.finish() : read_requests();
    }

    void shed(const std::string& why) override {
        // An answer now would pass for that of the request which waits.
        if (awaits_answer_) link_.abort();
        refuse(http_error(head_.value_or(HttpMessage()), 503, {"limit", why}));
    }

    void caught_up() override { return tail_ ? tail_->caught_up() : read_requests(); }

    void review() override {
        if (tail_ && context_.tokens.role_of(secret_) != role_) return link_.abort();
        if (Clock::now() < deadline_ || awaits_answer_) return;
        if (!tail_) return link_.abort();
        // Proxies close what is silent.
        if (link_.unsent() == 0) link_.send(":\n\n");
        wait(limits::greeting_seconds);
    }

private:
    using Clock = std::chrono::steady_clock;

    void wait(size_t seconds) { deadline_ = Clock::now() + std::chrono::seconds(seconds); }
    [[nodiscard]] bool is_busy() const {
        return tail_ || is_over_ || awaits_answer_ || link_.unsent() >= limits::reply_bytes;
    }

    void read_requests() {
        while (!is_busy() && read_request()) continue;
        if (tail_) unread_.clear();
        free_spare_room(unread_);
        link_.hold(reader_->held_bytes() + bytes_taken_by(unread_));
        link_.pause_reading(is_busy() && !tail_ && !is_over_);
        if (input_ended_ && !is_busy()) link_.finish();
    }

    // False if it needs more bytes.
    bool read_request() {
        const Status read = reader_->read(unread_);
        if (!head_ && (reader_->has_header() || (!read && read.error().code == "limit"))) {
            head_ = reader_->take();
            if (read) return admit(*head_);
        }
        if (!read)
            return refuse(
                http_error(head_.value_or(HttpMessage()), read.error().code == "limit" ? 413 : 400, read.error()));
        if (!reader_->is_done()) return false;
        const HttpMessage request = std::exchange(reader_, HttpReader::of_request())->take();
        head_.reset();
        // A FLUSH reads from other connections, which must not get this one shed in the middle of its request.
        link_.hold(0);
        serve(request);
        return true;
    }

    // Judges a request by its head, before its body is read.
    bool admit(const HttpMessage& head) {
        secret_ = secret_of(head);
        role_ = context_.tokens.role_of(secret_);
        // InfluxDB's first version takes `Token user:password`.
        if (!role_) role_ = context_.tokens.role_of(secret_ = secret_.substr(secret_.find(':') + 1));
        const Status is_ours = check_origin(head, !context_.tokens.empty(), context_.hosts);
        const std::optional<HttpMessage> refusal =
            is_ours ? refusal_of(head, role_) : http_error(head, 403, is_ours.error());
        if (refusal) {
            denied_ += refusal->status == 401 || refusal->status == 403 ? 1U : 0U;
            return refuse(*refusal);
        }
        // Only clients with a token may make the daemon hold a body.
        if (route_of(head) <= Route::tail && !reader_->is_done())
            return refuse(http_error(head, 400, {"bad_http", "this takes no body"}));
        if (same_name(head.headers.get("Expect"), "100-continue")) link_.send("HTTP/1.1 100 Continue\r\n\r\n");
        wait(limits::http_idle_seconds);
        return true;
    }

    // The rest is read and dropped for a while, or the reset of a close would overtake the reply.
    bool refuse(HttpMessage response) {
        is_over_ = true;
        response.keeps_alive = false;
        send(std::move(response), !head_ || head_->method != "HEAD");
        if (input_ended_ || reader_->is_done()) link_.finish();
        reader_ = HttpReader::of_request();
        free_buffer(unread_);
        wait(2);
        return false;
    }

    void serve(const HttpMessage& request) {
        if (route_of(request) == Route::tail) return start_tail(request);
        if (route_of(request) == Route::write)
            return answer_or_wait(
                request, influx_write(context_.control, context_.backlogs, request, writes_, later_answer(request)));
        if (route_of(request) == Route::sensors)
            return answer_or_wait(request, search_sensors(context_.control, request, later_answer(request)));
        HttpMessage response = respond(context_.control, request, role_.value_or(Role::read));
        response.keeps_alive = request.keeps_alive;
        answer(std::move(response), request.method != "HEAD");
    }

    std::function<void(HttpMessage)> later_answer(const HttpMessage& request) {
        return [alive = weak_from_this(), keeps_alive = request.keeps_alive,
                with_body = request.method != "HEAD"](HttpMessage response) {
            const auto session = alive.lock();
            if (!session) return;
            session->awaits_answer_ = false;
            response.keeps_alive = keeps_alive;
            session->answer(std::move(response), with_body);
            session->read_requests();
        };
    }

    void answer_or_wait(const HttpMessage& request, std::optional<HttpMessage> at_once) {
        awaits_answer_ = !at_once;
        if (!at_once) return;
        at_once->keeps_alive = request.keeps_alive;
        answer(std::move(*at_once), request.method != "HEAD");
    }

    void answer(HttpMessage response, bool with_body) {
        is_over_ = !response.keeps_alive;
        send(std::move(response), with_body);
        wait(limits::http_idle_seconds);
        if (is_over_) link_.finish();
    }

    void send(HttpMessage response, bool with_body, bool has_length = true) {
        response.headers.insert({{"Cache-Control", "no-store"}, {"X-Content-Type-Options", "nosniff"}});
        if (response.status == 503) response.headers["Retry-After"] = "1";
        link_.send(head_of_response(response, has_length) + (with_body ? response.body : ""));
    }

    void start_tail(const HttpMessage& request) {
        const Result<std::vector<TailRequest>> tails = tails_of(request, context_.control.runtime);
        if (!tails)
            return answer(http_error(request, tails.error().code == "unknown_query" ? 404 : 400, tails.error()), true);
        send({200, {{"Content-Type", "text/event-stream"}, {"X-Accel-Buffering", "no"}}, ":\n\n"}, true, false);
        tail_ = std::make_unique<EventStream>(context_.control, link_, *tails);
        wait(limits::greeting_seconds);
    }

    const HttpContext& context_;
    DecodeOptions writes_;
    Link& link_;
    uint64_t& denied_;
    std::string unread_;
    std::unique_ptr<HttpReader> reader_ = HttpReader::of_request();
    std::optional<HttpMessage> head_;
    std::string secret_;
    std::optional<Role> role_;
    Clock::time_point deadline_ = Clock::now() + std::chrono::seconds(limits::greeting_seconds);
    bool awaits_answer_ = false;
    bool is_over_ = false;
    bool input_ended_ = false;
    std::unique_ptr<EventStream> tail_;
};

}  // namespace

std::shared_ptr<Session> make_http_session(const HttpContext& context, DecodeOptions writes, Link& link,
                                           uint64_t& denied) {
    return std::make_shared<HttpSession>(context, std::move(writes), link, denied);
}

}  // namespace decant
