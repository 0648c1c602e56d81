// Any web page can make a browser send text of its choosing to a port on loopback. So a port that is not for HTTP
// closes a connection that opens like a browser's, before any of its bytes are acted on.
#pragma once

#include "daemon/net/link.h"

namespace decant {

struct GuardPolicy {
    // No statement has a slash after its first word, so the rest of such a line need not be waited for.
    bool takes_statements = false;
    // Is told what the connection has opened with, and the cure.
    std::function<void(const Link&, std::string_view why)> on_refused;
};

std::shared_ptr<Session> make_protocol_guard(GuardPolicy policy, Link& link, std::shared_ptr<Session> inner);

}  // namespace decant
