// decant serve, and decant check, which runs the same code without listening.
#include <cstdlib>
#include <spdlog/spdlog.h>

#include "daemon/cli/commands.h"
#include "daemon/cli/console.h"
#include "daemon/cli/default_state.h"
#include "daemon/daemon.h"
#include "daemon/io/files.h"
#include "daemon/io/usable_memory.h"
#include "daemon/runtime/allocator.h"
#include "lang/diagnostic.h"

namespace decant {
namespace {

constexpr const char* default_config = "{http: 7480, sources: [{listen: 7401}, {listen: 'udp://7401'}]}";

std::optional<std::string> environment_variable(const std::string& name) {
    const char* value = secure_getenv(name.c_str());
    return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

Result<DaemonConfig> load_config(const std::string& path, const DefaultState& default_state) {
    if (path.empty())
        return read_config(default_config, folder_of("."), environment_variable, built_in_connectors(), default_state);
    DECANT_LET(yaml, read_text_file(path));
    auto config = read_config(yaml, folder_of(path), environment_variable, built_in_connectors(), default_state);
    if (!config) {
        Diagnostic diagnostic = diagnose(config.error(), yaml);
        if (may_hold_secrets(yaml)) diagnostic.excerpt.clear();
        return located(diagnostic, path);
    }
    config->file = folder_of(path) / std::filesystem::path(path).filename();
    for (const std::string& warning : config->warnings) spdlog::warn("{}: {}", path, warning);
    return config;
}

Result<Setup> set_up(const DaemonConfig& config) {
    Setup setup(config);
    for (const std::filesystem::path& path : config.scripts) {
        DECANT_LET(script, read_text_file(path));
        if (const Status added = setup.add_script(script); !added) return located(added.error(), script, path);
    }
    return setup;
}

Status check_file(const std::string& path) {
    const std::filesystem::path extension = std::filesystem::path(path).extension();
    DECANT_LET(text, read_text_file(path));
    const bool is_config =
        extension == ".yaml" || extension == ".yml" || (extension != ".esp" && looks_like_config(text));
    if (is_config) {
        DECANT_LET(config, load_config(path, default_state_for(path)));
        set_limits(config.limits);
        DECANT_TRY(set_up(config));
        return config.load();
    }
    const auto commands = Runtime({relative_reader(folder_of(path))}).executor.bind(text);
    if (!commands) return located(commands.error(), text, path);
    return Ok{};
}  // NOLINT(*NewDeleteLeaks): it loses track of a std::function in an aggregate.

Status reload(Daemon& daemon, const std::string& config_path, const DefaultState& default_state) {
    DECANT_LET(config, load_config(config_path, default_state));
    DECANT_LET(setup, set_up(config));
    return daemon.reload(std::move(setup));
}

}  // namespace

Status serve(const std::string& config_path) {
    const DefaultState default_state = default_state_for(config_path);
    DECANT_LET(config, load_config(config_path, default_state));
    limits::query_bytes = std::max(limits::query_bytes, usable_memory() / 4);
    set_limits(config.limits);
    map_large_tables_apart();
    DECANT_LET(setup, set_up(config));
    Daemon daemon(config);
    DECANT_TRY(daemon.start(std::move(setup)));
    if (config.state.empty())
        spdlog::info("no state is kept, so a restart begins afresh");
    else
        spdlog::info("state is kept in {}", config.state.string());
    daemon.network().on_sighup([&] {
        const Status reloaded = reload(daemon, config_path, default_state);
        if (reloaded) return spdlog::info("reloaded");
        // A line of the log has no room for an excerpt.
        const std::string why = reloaded.error().text();
        spdlog::error("not reloaded, so nothing has changed: {}",
                      reloaded.error().code == "located" ? why.substr(0, why.find('\n')) : why);
    });
    print("decant ready\n");
    daemon.serve();
    return Ok{};
}

Status check_files(const std::vector<std::string>& paths) {
    Status all = Ok{};
    for (const std::string& path : paths) {
        const Status status = check_file(path);
        if (status) print(printable(path) + ": ok\n");
        if (exit_status(status) != exit_done) all = already_reported();
    }
    return all;
}

}  // namespace decant
