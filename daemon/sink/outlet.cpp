#include "daemon/sink/outlet.h"

#include "daemon/sink/file_outlet.h"

namespace decant {

std::unique_ptr<Outlet> make_outlet(const SinkConfig& config) {
    return std::make_unique<FileOutlet>(config.file);
}

}  // namespace decant
