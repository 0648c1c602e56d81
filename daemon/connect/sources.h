// Readings that arrive over sockets.
#pragma once

#include "daemon/connect/network.h"
#include "daemon/runtime/runtime.h"

namespace decant {

// `runtime` must outlive the network.
Result<const Network::Port*> open_source(const SourceConfig& source, Network& network, Runtime& runtime);

}  // namespace decant
