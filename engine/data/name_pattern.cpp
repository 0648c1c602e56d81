#include "engine/data/name_pattern.h"

#include "engine/base/text.h"

namespace decant {

NamePattern::NamePattern(std::string_view text, const std::function<bool(std::string_view)>& is_column) {
    while (!text.empty()) {
        const size_t close = text.starts_with('{') ? text.find('}') : std::string_view::npos;
        const bool is_named = close != std::string_view::npos && is_column(text.substr(1, close - 1));
        if (is_named) columns_.emplace_back(text.substr(1, close - 1));
        if (is_named || text.starts_with('*')) {
            is_named_.push_back(is_named);
            literals_.emplace_back();
        } else {
            literals_.back() += text.front();
        }
        text.remove_prefix(is_named ? close + 1 : 1);
    }
}

bool NamePattern::is_open() const {
    return std::ranges::all_of(literals_, &std::string::empty);
}

// From the end, so that each literal lies as late as it can, and nothing need be tried twice.
std::optional<std::vector<std::string_view>> NamePattern::match(std::string_view name) const {
    const std::string& first = literals_.front();
    const std::string& last = literals_.back();
    std::vector<std::string_view> parts;
    if (is_named_.empty()) return same_name(name, first) ? std::optional(parts) : std::nullopt;
    if (name.size() < first.size() + last.size() || !same_name(name.substr(0, first.size()), first) ||
        !same_name(name.substr(name.size() - last.size()), last))
        return std::nullopt;
    name = name.substr(first.size(), name.size() - first.size() - last.size());
    for (size_t gap = is_named_.size() - 1; gap > 0; --gap) {
        const std::string& literal = literals_[gap];
        const size_t least = literal.size() + (is_named_[gap] ? 1 : 0);
        if (name.size() < least) return std::nullopt;
        size_t at = name.size() - least;
        while (!same_name(name.substr(at, literal.size()), literal))
            if (at-- == 0) return std::nullopt;
        if (is_named_[gap]) parts.push_back(name.substr(at + literal.size()));
        name = name.substr(0, at);
    }
    if (is_named_.front() && name.empty()) return std::nullopt;
    if (is_named_.front()) parts.push_back(name);
    std::ranges::reverse(parts);
    return parts;
}

}  // namespace decant
