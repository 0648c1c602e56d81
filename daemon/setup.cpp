#include "daemon/setup.h"

#include "daemon/io/files.h"

namespace decant {

Setup::Setup(DaemonConfig settings)
    : config(std::move(settings)),
      draft(std::make_unique<Runtime>(RuntimeOptions{std::bind_front(read_confined, config.data, config.own_paths())})),
      sharing(std::make_unique<Sharing>(*draft)) {
    sharing->set_sinks(stand_ins_for(config.sinks));
    sharing->set_streams(config.shared_streams);
}  // NOLINT(*NewDeleteLeaks): it loses track of a std::function in an aggregate.

Status Setup::add_script(const std::string& script) {
    DECANT_LET(commands, draft->executor.execute(script));
    const auto saves = [](const Command& command) { return std::holds_alternative<command::SaveModel>(command); };
    if (std::ranges::any_of(commands, saves))
        return Error{"no_fit", "at the start there is nothing for SAVE MODEL to save", "submit it later"};
    scripts.push_back(script);
    return Ok{};
}

}  // namespace decant
