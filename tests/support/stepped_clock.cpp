// Preloaded into a daemon, it adds the seconds in the file $CLOCK_OFFSET to the time of day.
#include <array>
#include <cstdlib>
#include <ctime>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

// Plain system calls, since a sanitizer asks for the time before its wrappers are ready.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
    const auto status = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
    if (clock != CLOCK_REALTIME || status != 0) return status;
    std::array<char, 32> text{};
    const long file = syscall(SYS_openat, AT_FDCWD, secure_getenv("CLOCK_OFFSET"), O_RDONLY | O_CLOEXEC);
    syscall(SYS_read, file, text.data(), text.size() - 1);
    syscall(SYS_close, file);
    time->tv_sec += std::strtol(text.data(), nullptr, 10);
    return 0;
}
