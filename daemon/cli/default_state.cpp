#include "daemon/cli/default_state.h"

#include <fmt/format.h>
#include <unistd.h>

#include "daemon/cli/console.h"
#include "daemon/cli/output.h"
#include "daemon/io/state_files.h"
#include "engine/state/archive.h"

namespace decant {
namespace {

// The checksum tells owners apart, and the label lets a person find the folder.
std::filesystem::path user_folder_for(std::string label, const std::string& owner) {
    constexpr size_t longest_label = 100;
    label.resize(std::min(label.size(), longest_label));
    std::ranges::replace_if(label, [](char c) { return c == '/' || c == ':'; }, '-');
    return user_state_folder() / fmt::format("{}-{:08x}{}", label, crc_of(owner), state_folder_ending);
}

std::filesystem::path state_of_control(const Address& control) {
    return user_folder_for(fmt::format("{}-{}", control.host, control.port), control.text());
}

// A folder that is in use stays so, even if the rights on the config's folder have changed since.
std::filesystem::path state_of_config(const std::filesystem::path& config) {
    std::filesystem::path beside = config.string().append(state_folder_ending);
    std::filesystem::path apart = user_folder_for(config.filename(), config);
    std::error_code ignored;
    if (std::filesystem::exists(std::filesystem::symlink_status(beside, ignored))) return beside;
    if (std::filesystem::exists(apart, ignored) || access(config.parent_path().c_str(), W_OK) != 0) return apart;
    return beside;
}

}  // namespace

DefaultState default_state_for(const std::string& config_path) {
    // A pipe or a descriptor has no place of its own.
    std::error_code ignored;
    if (config_path == "-" || !std::filesystem::is_regular_file(config_path, ignored) ||
        follow_links(config_path).string().starts_with("/proc/"))
        return state_of_control;
    return [folder = state_of_config(folder_of(config_path) / std::filesystem::path(config_path).filename())](
               const Address& /*control*/) { return folder; };
}

}  // namespace decant
