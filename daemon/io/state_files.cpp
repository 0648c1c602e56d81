#include "daemon/io/state_files.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <pwd.h>
#include <unistd.h>

namespace decant {

bool is_state_file_name(std::string_view name) {
    if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-") != std::string_view::npos) return false;
    constexpr std::array<std::string_view, 7> starts{"catalog.previous", "checkpoint-", "log-",       "copy-",
                                                     "spool-",           "cut-",        "history.db-"};
    return name == "lock" || name == "catalog" || name == history_file_name ||
           std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); });
}

std::filesystem::path user_state_folder() {
    // The XDG specification has a path ignored unless it is absolute.
    const auto is_absolute = [](const char* path) { return path != nullptr && *path == '/'; };
    if (const char* state = secure_getenv("XDG_STATE_HOME"); is_absolute(state))
        return (std::filesystem::path(state) / "decant").lexically_normal();
    const char* home = secure_getenv("HOME");
    passwd user{};
    passwd* found = nullptr;
    std::array<char, 4'096> texts{};
    if (!is_absolute(home) && getpwuid_r(geteuid(), &user, texts.data(), texts.size(), &found) == 0 && found != nullptr)
        home = user.pw_dir;
    return (std::filesystem::path(is_absolute(home) ? home : "/") / ".local/state/decant").lexically_normal();
}

}  // namespace decant
