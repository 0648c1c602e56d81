// Takes the AUTH that starts a connection, and lets in only those whose token allows it.
#pragma once

#include <optional>

#include "config/config.h"
#include "daemon/connect/link.h"

namespace decant {

// Where there are no tokens, everybody is an admin.
std::optional<Role> role_of(const std::vector<Token>& tokens, std::string_view secret);

struct Door {
    // Asked again at each review: a connection whose role has changed is closed.
    std::function<std::optional<Role>(std::string_view secret)> role_of;
    std::function<std::shared_ptr<Session>(Link&, Role)> let_in;
    bool confirms = false;  // Does a good AUTH get a reply?
};

// `denied` counts those who are turned away, and must outlive the session.
std::shared_ptr<Session> make_doorman(Door door, Link& link, uint64_t& denied);

}  // namespace decant
