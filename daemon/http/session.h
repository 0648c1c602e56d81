// One client of the HTTP port.
#pragma once

#include "daemon/control/statements.h"
#include "daemon/net/auth_session.h"

namespace decant {

class Backlogs;

struct HttpContext {
    const ControlContext& control;
    const Tokens& tokens;
    Backlogs& backlogs;
    std::vector<std::string> hosts{};
};

// `writes` says how to read the bodies of writes. `denied` counts the requests that are turned away for their token or
// origin.
std::shared_ptr<Session> make_http_session(const HttpContext& context, DecodeOptions writes, Link& link,
                                           uint64_t& denied);

}  // namespace decant
