#include "daemon/net/protocol_guard.h"

#include <utility>

#include "engine/base/buffers.h"
#include "engine/base/limits.h"
#include "engine/base/text.h"

namespace decant {
namespace {

enum class Opening : uint8_t { undecided, plain, http, tls };

// Matches the start of a connection against HTTP's request line: a method, a target and a version (RFC 9112, section
// 3). It decides by the end of the first line or statement at the latest, so neither has to wait for it.
class OpeningScanner {
public:
    explicit OpeningScanner(bool takes_statements) : takes_statements_(takes_statements) {}

    Opening scan(std::string_view bytes) {
        for (const char c : bytes)
            if (const Opening opening = step(c); opening != Opening::undecided) return opening;
        return Opening::undecided;
    }

    // For input that ends while it is undecided.
    [[nodiscard]] Opening at_end() const { return has_path_ ? Opening::http : Opening::plain; }

private:
    enum class Part : uint8_t { start, tls_version, method, target, host, port, path, version };

    static bool is_in(char c, std::string_view marks) {
        return is_digit(c) || (to_lower(c) >= 'a' && to_lower(c) <= 'z') || marks.find(c) != std::string_view::npos;
    }

    Opening step(char c) {
        constexpr char tls_handshake = 0x16;
        constexpr char tls_major_version = 3;
        ++length_;
        // No reading is this long, but a URL may be.
        if (++total_ > limits::line_bytes && has_path_) return Opening::http;
        switch (part_) {
            case Part::start:
                if (c == tls_handshake) return enter(Part::tls_version);
                return is_blank(c) ? stay_if(true) : in_method(c);
            case Part::tls_version: return c == tls_major_version ? Opening::tls : Opening::plain;
            case Part::method: return c == ' ' ? enter(Part::target) : in_method(c);
            case Part::target: return start_target(c);
            case Part::host: return c == ':' ? enter(Part::port) : stay_if(is_in(c, ".-_"));
            case Part::port: return in_port(c);
            case Part::path: return in_path(c);
            case Part::version: return in_version(c);
        }
        return Opening::plain;
    }

    Opening enter(Part part) {
        part_ = part;
        length_ = 0;
        return Opening::undecided;
    }

    [[nodiscard]] Opening stay_if(bool fits) const {
        return fits && length_ <= limits::greeting_bytes ? Opening::undecided : Opening::plain;
    }

    Opening in_method(char c) {
        part_ = Part::method;
        method_ += c;
        // Two dashes start a comment, which may say anything.
        return stay_if(is_in(c, "!#$%&'*+-.^_`|~") && method_ != "--" && method_ != "#");
    }

    Opening start_target(char c) {
        if (c == '/') return start_path();
        if (c == '*') return enter(Part::port);
        part_ = Part::host;
        return stay_if(is_in(c, "["));
    }

    // A request to a proxy names a scheme, or a host and a port. OPTIONS, and HTTP/2's preface, have only a star.
    Opening in_port(char c) {
        if (c == '/' && length_ == 1) return start_path();
        return c == ' ' ? enter(Part::version) : stay_if(is_in(c, ":]"));
    }

    Opening start_path() {
        has_path_ = true;
        return takes_statements_ ? Opening::http : enter(Part::path);
    }

    Opening in_path(char c) {
        part_ = Part::path;
        if (c == ' ') return enter(Part::version);
        has_value_ = has_value_ || c == '=';
        // HTTP's first version named none.
        if (c == '\r' || c == '\n') return method_ == "GET" && !has_value_ ? Opening::http : Opening::plain;
        return Opening::undecided;
    }

    Opening in_version(char c) {
        constexpr std::string_view name = "HTTP/";
        if (length_ > name.size() && is_digit(c)) return Opening::http;
        if (length_ <= name.size() && c == name[length_ - 1]) return Opening::undecided;
        return has_path_ ? in_path(c) : Opening::plain;
    }

    bool takes_statements_;
    Part part_ = Part::start;
    size_t length_ = 0;  // Of the present part.
    size_t total_ = 0;
    std::string method_;
    bool has_path_ = false;
    bool has_value_ = false;  // The path may be a field of line protocol.
};

class ProtocolGuard final : public Session {
public:
    ProtocolGuard(GuardPolicy policy, Link& link, std::shared_ptr<Session> inner)
        : policy_(std::move(policy)), link_(link), inner_(std::move(inner)), scanner_(policy_.takes_statements) {}

    void receive(std::string_view bytes) override {
        if (opening_ == Opening::undecided) decide(scanner_.scan(bytes));
        if (opening_ == Opening::plain) return inner_->receive(bytes);
        if (opening_ != Opening::undecided || is_shed_) return;
        start_ += bytes;
        link_.hold(bytes_taken_by(start_));
    }

    void end_of_input() override {
        if (opening_ == Opening::undecided && !is_shed_) decide(scanner_.at_end());
        inner_->end_of_input();
    }

    void shed(const std::string& why) override {
        is_shed_ = true;
        free_buffer(start_);
        inner_->shed(why);
    }

    void caught_up() override { inner_->caught_up(); }
    void review() override { inner_->review(); }

private:
    void decide(Opening opening) {
        opening_ = opening;
        if (opening == Opening::undecided) return;
        const std::string start = std::exchange(start_, {});
        link_.hold(0);
        if (opening == Opening::plain) {
            if (!start.empty()) inner_->receive(start);
            return;
        }
        policy_.on_refused(link_, opening == Opening::http ? "it speaks HTTP, which belongs on the config's http port"
                                                           : "it speaks TLS, and this port has no tls in the config");
        link_.finish();
    }

    GuardPolicy policy_;
    Link& link_;
    std::shared_ptr<Session> inner_;
    OpeningScanner scanner_;
    Opening opening_ = Opening::undecided;
    std::string start_;  // What has come while it was undecided.
    bool is_shed_ = false;
};

}  // namespace

std::shared_ptr<Session> make_protocol_guard(GuardPolicy policy, Link& link, std::shared_ptr<Session> inner) {
    return std::make_shared<ProtocolGuard>(std::move(policy), link, std::move(inner));
}

}  // namespace decant
