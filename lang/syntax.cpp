#include "lang/syntax.h"

#include <algorithm>
#include <set>

#include "lang/lexis.h"

namespace decant {

const Syntax* Syntax::find(std::string_view label) const {
    const auto found = std::ranges::find_if(children, [&](const Syntax& child) { return child.is(label); });
    return found == children.end() ? nullptr : &*found;
}

std::optional<Syntax> Syntax::first_repeat(size_t first) const {
    std::set<std::string_view> seen;
    for (size_t i = first; i < children.size(); ++i)
        if (!seen.insert(children[i].text).second) return children[i];
    return std::nullopt;
}

std::string ScriptText::text_from(const Syntax& first, const Syntax& last) const {
    return normal_form(script.substr(first.span.offset, last.span.offset + last.span.length - first.span.offset));
}

}  // namespace decant
