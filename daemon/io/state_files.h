// The names of the files in a state folder, and where the state of a user's programs belongs.
#pragma once

#include <filesystem>
#include <string_view>

namespace decant {

constexpr std::string_view state_folder_ending = ".state";
constexpr std::string_view history_file_name = "history.db";
constexpr std::string_view history_log_name = "history.db-wal";
// A folder has this file while `decant backup` fills it.
constexpr std::string_view unfinished_backup_name = "unfinished-backup";

// Is this the name of a file that a daemon keeps? Only letters, digits, dots and dashes pass, so it is no path.
bool is_state_file_name(std::string_view name);

// $XDG_STATE_HOME/decant, or ~/.local/state/decant. It is not created.
std::filesystem::path user_state_folder();

}  // namespace decant
