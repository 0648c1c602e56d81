// Readings that arrive over UDP.
#pragma once

#include "daemon/net/network.h"
#include "daemon/runtime/dataflow.h"

namespace decant {

// The dataflow must outlive the handler.
Network::DatagramHandler make_datagram_input(const DecodeOptions& options, Dataflow& dataflow);

}  // namespace decant
