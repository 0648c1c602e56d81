// Takes the AUTH that starts a connection, and lets in only those whose token allows it.
#pragma once

#include <optional>

#include "config/config.h"
#include "daemon/net/link.h"

namespace decant {

class Tokens {
public:
    void replace(const std::vector<Token>& tokens);

    [[nodiscard]] bool empty() const { return roles_.empty(); }
    // Where there are no tokens, everybody is an admin.
    [[nodiscard]] std::optional<Role> role_of(std::string_view secret) const;
    // Changes with each reload.
    [[nodiscard]] uint64_t version() const { return version_; }

private:
    // By digests, so that the time which a search takes tells nothing of a secret.
    std::map<std::array<unsigned char, 32>, Role> roles_;
    uint64_t version_ = 0;
};

struct AuthPolicy {
    const Tokens& tokens;
    // Asked again when the tokens change: a connection whose role has changed is closed.
    std::function<std::optional<Role>(std::string_view secret)> role_of;
    std::function<std::shared_ptr<Session>(Link&, Role)> admit;
    bool confirms = false;  // Does a good AUTH get a reply?
};

// `denied` counts the clients that are turned away, and must outlive the session.
std::shared_ptr<Session> make_auth_session(AuthPolicy policy, Link& link, uint64_t& denied);

}  // namespace decant
