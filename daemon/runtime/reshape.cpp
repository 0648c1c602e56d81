#include "daemon/runtime/reshape.h"

#include <ranges>
#include <spdlog/spdlog.h>

namespace decant {

Names reshape(Runtime& runtime, const Catalog& wanted) {
    const Catalog before = runtime.catalog();
    const std::vector<std::string> running = before.names_in_order();
    Names going;
    for (const std::string& name : running)
        if (wanted.kind_of(name).empty() || before.definition_of(name) != wanted.definition_of(name) ||
            std::ranges::any_of(before.sources_of(name), [&](const auto& source) { return going.contains(source); }))
            going.insert(name);

    // Sources first, so that their last rows reach their readers.
    for (const std::string& name : running) {
        if (!going.contains(name)) continue;
        spdlog::info("{} {}", name, wanted.kind_of(name).empty() ? "is no longer defined" : "starts afresh");
        if (runtime.streams().contains(name)) runtime.apply(command::Flush{name});
        if (runtime.queries().contains(name)) runtime.queries().at(name)->stop();
    }
    for (const std::string& name : std::views::reverse(running))
        if (going.contains(name)) runtime.retire(name);

    Names fresh;
    for (const std::string& name : wanted.names_in_order()) {
        if (!runtime.catalog().kind_of(name).empty()) continue;
        if (const Status defined = runtime.define(wanted.definition_of(name)); !defined)
            spdlog::error("cannot create {}: {}", name, defined.error().text());
        fresh.insert(name);
    }
    runtime.dismiss_subscribers();
    return fresh;
}

}  // namespace decant
