// decant serve, and decant check, which runs the same code without listening.
#include <cstdlib>
#include <spdlog/spdlog.h>

#include "daemon/cli/commands.h"
#include "daemon/cli/console.h"
#include "daemon/connect/files.h"
#include "daemon/daemon.h"

namespace decant {
namespace {

std::optional<std::string> environment_variable(const std::string& name) {
    const char* value = secure_getenv(name.c_str());
    return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

Result<Config> load_config(const std::string& path) {
    if (path.empty()) return default_config(folder_of("."));
    DECANT_LET(yaml, read_text_file(path));
    auto config = parse_config(yaml, folder_of(path), environment_variable);
    if (!config) return located(config.error(), yaml, path);
    for (const std::string& warning : config->warnings) spdlog::warn("{}: {}", path, warning);
    return config;
}

Status apply_scripts(const std::vector<std::filesystem::path>& paths, Runtime& runtime, Keeper* keeper = nullptr) {
    for (const std::filesystem::path& path : paths) {
        DECANT_LET(script, read_text_file(path));
        const auto applied = runtime.execute(script);
        if (!applied) return located(applied.error(), script, path);
        if (std::ranges::any_of(
                *applied, [](const Command& command) { return std::holds_alternative<command::SaveModel>(command); }))
            return Error{"no_fit", path.string() + ": at the start there is nothing for SAVE MODEL to save",
                         "submit it later"};
        if (keeper != nullptr) keeper->note_start_script(script);
    }
    return Ok{};
}

class NoFile final : public Subscriber {
public:
    void write(const std::string& /*header*/, std::string_view /*lines*/, size_t /*rows*/) override {}
};

Status check_scripts(const Config& config) {
    ByName<Sink> sinks;
    for (const SinkConfig& sink : config.sinks) sinks[sink.name] = {sink.encode, std::make_shared<NoFile>()};
    Runtime runtime({.read_file = files_inside(config.data), .sinks = sinks});
    return apply_scripts(config.scripts, runtime);
}

Status check_file(const std::string& path) {
    const std::filesystem::path extension = std::filesystem::path(path).extension();
    DECANT_LET(text, read_text_file(path));
    const bool is_config =
        extension == ".yaml" || extension == ".yml" || (extension != ".esp" && looks_like_config(text));
    if (is_config) {
        DECANT_LET(config, load_config(path));
        return check_scripts(config);
    }
    const auto commands = Runtime({files_beside(folder_of(path))}).bind(text);
    if (!commands) return located(commands.error(), text, path);
    return Ok{};
}

Status serve_with(const std::string& config_path) {
    DECANT_LET(config, load_config(config_path));
    // First with no sinks behind them, so that a bad script touches no file.
    DECANT_TRY(check_scripts(config));
    Daemon daemon(config);
    DECANT_TRY(daemon.listen());
    DECANT_TRY(apply_scripts(config.scripts, daemon.runtime(), &daemon.keeper()));
    DECANT_TRY(daemon.keeper().restore(daemon.runtime()));
    print("decant ready\n");
    daemon.serve();
    return Ok{};
}

}  // namespace

int serve(const std::string& config_path) {
    return exit_status(serve_with(config_path));
}

int check_files(const std::vector<std::string>& paths) {
    int worst = exit_done;
    for (const std::string& path : paths) {
        const Status status = check_file(path);
        if (status) print(path + ": ok\n");
        worst = std::max(worst, exit_status(status));
    }
    return worst;
}

}  // namespace decant
