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
    // Where there are none, everybody is an admin.
    [[nodiscard]] std::optional<Role> role_of(std::string_view secret) const;
    // Changes with each reload.
    [[nodiscard]] uint64_t edition() const { return edition_; }

private:
    // By digests, so that the time which a search takes tells nothing of a secret.
    std::map<std::array<unsigned char, 32>, Role> roles_;
    uint64_t edition_ = 0;
};

struct AuthPolicy {
    const Tokens& tokens;
    // Asked again when those change: a connection whose role has changed is closed.
    std::function<std::optional<Role>(std::string_view secret)> role_of;
    std::function<std::shared_ptr<Session>(Link&, Role)> let_in;
    bool confirms = false;  // Does a good AUTH get a reply?
};

// `denied` counts those who are turned away, and must outlive the session.
std::shared_ptr<Session> make_auth_session(AuthPolicy policy, Link& link, uint64_t& denied);

}  // namespace decant
