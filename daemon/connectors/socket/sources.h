// Readings that arrive over sockets.
#pragma once

#include "daemon/net/network.h"
#include "daemon/runtime/dataflow.h"

namespace decant {

// `dataflow` must outlive both.
std::shared_ptr<Session> make_source_session(const DecodeOptions& options, Link& link, Dataflow& dataflow);
Network::DatagramHandler make_datagram_source(const DecodeOptions& options, Dataflow& dataflow);

}  // namespace decant
