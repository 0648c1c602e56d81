// Puts TLS between a link and its session.
#pragma once

#include "daemon/net/link.h"
#include "daemon/net/tls.h"

namespace decant {

// `failures` counts handshakes that fail or take too long, and must outlive the session.
std::shared_ptr<Session> make_tls_session(const TlsContext& context, Link& link, const SessionMaker& make_inner,
                                          uint64_t& failures);

}  // namespace decant
