#include "daemon/net/auth_session.h"

#include <chrono>
#include <openssl/sha.h>
#include <spdlog/spdlog.h>

#include "engine/base/buffers.h"
#include "engine/base/text.h"
#include "lang/lexis.h"

namespace decant {
namespace {

constexpr std::string_view greeting = "AUTH '";

auto digest_of(std::string_view secret) {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    SHA256(reinterpret_cast<const unsigned char*>(secret.data()), secret.size(), digest.data());
    return digest;
}

class AuthSession final : public Session {
public:
    AuthSession(AuthPolicy policy, Link& link, uint64_t& denied)
        : policy_(std::move(policy)), link_(link), denied_(denied) {}

    void receive(std::string_view bytes) override {
        if (inner_) return inner_->receive(bytes);
        if (is_denied_) return;
        received_ += bytes;
        const size_t blanks = std::min(received_.find_first_not_of(" \t\r\n"), received_.size());
        const std::string_view start = std::string_view(received_).substr(blanks, limits::greeting_bytes);
        const size_t known = std::min(start.size(), greeting.size());
        if (!same_name(start.substr(0, known), greeting.substr(0, known))) return admit(0);
        if (const size_t end = StatementSplitter().scan(start); end > 0) {
            const std::string_view quoted = start.substr(greeting.size() - 1);
            secret_ = unquote(quoted.substr(0, quoted_length(quoted, '\'')));
            return admit(blanks + end);
        }
        if (received_.size() >= limits::greeting_bytes && start.size() < greeting.size()) return admit(0);
        if (start.size() == limits::greeting_bytes) deny("AUTH has no end");
    }

    void end_of_input() override {
        if (inner_) return inner_->end_of_input();
        if (trim(received_).size() >= greeting.size())
            deny("AUTH has no end");
        else if (!received_.empty() && !is_denied_)
            admit(0);
        return inner_ ? inner_->end_of_input() : link_.finish();
    }

    void shed(const std::string& why) override {
        if (inner_) return inner_->shed(why);
        is_denied_ = true;
        turn_away(link_, "limit", why);
    }

    void caught_up() override {
        if (inner_) inner_->caught_up();
    }

    void review() override {
        if (inner_) inner_->review();
        if (std::exchange(version_, policy_.tokens.version()) == policy_.tokens.version() && inner_) return;
        const bool is_overdue = std::chrono::steady_clock::now() > deadline_;
        if (inner_ ? policy_.role_of(secret_) != role_ : is_overdue && !policy_.role_of({})) link_.abort();
    }

private:
    void admit(size_t greeting_length) {
        role_ = policy_.role_of(secret_);
        if (!role_) return deny(greeting_length > 0 ? "this token is not accepted here" : "a token is needed here");
        if (greeting_length > 0 && policy_.confirms) link_.send("{\"ok\":true}\n");
        inner_ = policy_.admit(link_, *role_);
        const std::string received = std::exchange(received_, {});
        inner_->receive(std::string_view(received).substr(greeting_length));
    }

    void deny(const std::string& why) {
        if (std::exchange(is_denied_, true)) return;
        if (denied_++ == 0)
            spdlog::warn("{} is turned away: {}; SHOW SOURCES counts such connections", link_.peer(), why);
        free_buffer(received_);
        turn_away(link_, "unauthorized", why + "; start with AUTH 'secret'; or set DECANT_TOKEN");
    }

    AuthPolicy policy_;
    Link& link_;
    uint64_t& denied_;
    std::chrono::steady_clock::time_point deadline_ =
        std::chrono::steady_clock::now() + std::chrono::seconds(limits::greeting_seconds);
    std::string received_;
    std::string secret_;
    std::optional<Role> role_;
    uint64_t version_ = 0;
    bool is_denied_ = false;
    std::shared_ptr<Session> inner_;
};

}  // namespace

void Tokens::replace(const std::vector<Token>& tokens) {
    roles_.clear();
    for (const Token& token : tokens) roles_[digest_of(token.secret)] = token.role;
    ++version_;
}

std::optional<Role> Tokens::role_of(std::string_view secret) const {
    if (empty()) return Role::admin;
    const auto found = roles_.find(digest_of(secret));
    return found == roles_.end() ? std::nullopt : std::optional(found->second);
}

std::shared_ptr<Session> make_auth_session(AuthPolicy policy, Link& link, uint64_t& denied) {
    return std::make_shared<AuthSession>(std::move(policy), link, denied);
}

}  // namespace decant
