// What C++23 spells `items | transform(function) | to<vector>()`.
#pragma once

#include <functional>
#include <vector>

namespace decant {

// Calls `function` on the items in their order.
auto collect(auto&& items, const auto& function) {
    std::vector<std::remove_cvref_t<decltype(std::invoke(function, *items.begin()))>> results;
    results.reserve(items.size());
    for (auto&& item : items) results.push_back(std::invoke(function, item));
    return results;
}

}  // namespace decant
