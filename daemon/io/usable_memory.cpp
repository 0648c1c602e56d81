#include "daemon/io/usable_memory.h"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <sys/resource.h>
#include <unistd.h>

namespace decant {
namespace {

// A group is also bound by those above it. In a container, only the topmost may be there to read.
size_t least_along(const std::filesystem::path& mount, const std::filesystem::path& group, const char* file) {
    size_t least = SIZE_MAX;
    for (std::filesystem::path path = group.relative_path();; path = path.parent_path()) {
        if (size_t bytes = 0; std::ifstream(mount / path / file) >> bytes) least = std::min(least, bytes);
        if (path.empty()) return least;
    }
}

// Each line is ID:CONTROLLERS:PATH. That of version 2 has no controllers.
size_t control_group_limit() {
    size_t least = SIZE_MAX;
    std::ifstream groups("/proc/self/cgroup");
    for (std::string id, controllers, path;
         std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
        if (controllers.empty()) least = std::min(least, least_along("/sys/fs/cgroup", path, "memory.max"));
        if (controllers == "memory")
            least = std::min(least, least_along("/sys/fs/cgroup/memory", path, "memory.limit_in_bytes"));
    }
    return least;
}

}  // namespace

size_t usable_memory() {
    const auto machine = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<size_t>(sysconf(_SC_PAGESIZE));
    size_t least = std::min(machine, control_group_limit());
    for (const auto resource : {RLIMIT_DATA, RLIMIT_AS})
        if (rlimit limit{}; getrlimit(resource, &limit) == 0) least = std::min<size_t>(least, limit.rlim_cur);
    return least;
}

}  // namespace decant
