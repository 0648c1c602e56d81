#include "daemon/connectors/file/pattern.h"

#include <fnmatch.h>

namespace decant {
namespace {

// Where its first part in braces starts and ends, if it has one.
std::optional<std::pair<size_t, size_t>> first_braces(std::string_view pattern) {
    for (size_t open = 0; open < pattern.size(); open += pattern[open] == '\\' ? 2U : 1U)
        if (const size_t close = pattern.find('}', open); pattern[open] == '{' && close != std::string_view::npos)
            return std::pair(open, close);
    return std::nullopt;
}

bool fits_glob(std::string_view glob, std::string_view path) {
    return fnmatch(std::string(glob).c_str(), std::string(path).c_str(), FNM_PATHNAME) == 0;
}

}  // namespace

std::string glob_of(std::string_view pattern) {
    const auto braces = first_braces(pattern);
    if (!braces) return std::string(pattern);
    return std::string(pattern.substr(0, braces->first)) + "?*" + glob_of(pattern.substr(braces->second + 1));
}

bool fits_pattern(std::string_view pattern, std::string_view path) {
    return fits_glob(glob_of(pattern), path);
}

Labels labels_in_path(std::string_view pattern, std::string_view path) {
    const auto braces = first_braces(pattern);
    if (!braces) return {};
    const auto [open, close] = *braces;
    const std::string_view after = pattern.substr(close + 1);
    const std::string rest = glob_of(after);
    for (size_t start = 0; start < path.size(); ++start) {
        if (!fits_glob(pattern.substr(0, open), path.substr(0, start))) continue;
        for (size_t end = start + 1; end <= path.size() && path[end - 1] != '/'; ++end) {
            if (!fits_glob(rest, path.substr(end))) continue;
            Labels labels = labels_in_path(after, path.substr(end));
            labels.emplace_back(pattern.substr(open + 1, close - open - 1), path.substr(start, end - start));
            return labels;
        }
    }
    return {};
}

}  // namespace decant
