// Readings that arrive over sockets.
#pragma once

#include "daemon/net/network.h"
#include "daemon/runtime/runtime.h"

namespace decant {

// For rows that were decoded a while ago. They are rejected if their stream has gone since.
void push_if_there(Runtime& runtime, const std::shared_ptr<const StreamSpec>& stream, const Batch& rows);

// `runtime` must outlive both.
std::shared_ptr<Session> make_source_session(const DecodeOptions& options, Link& link, Runtime& runtime);
Network::DatagramHandler make_datagram_source(const DecodeOptions& options, Runtime& runtime);

}  // namespace decant
