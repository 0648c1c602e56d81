// A source's `where`, whose names no stream need declare.
#include "engine/base/text.h"
#include "lang/bind/binding.h"

namespace decant {
namespace {

// The type that the constants and the arithmetic in a comparison imply for its names.
std::optional<Type> type_shown_by(const Syntax& node) {
    if (node.kind == Syntax::Kind::string) return Type::text;
    if (node.kind == Syntax::Kind::number || node.is("arithmetic")) return Type::real;
    if (node.is("TRUE") || node.is("FALSE")) return Type::boolean;
    for (const Syntax& child : node.children)
        if (const std::optional<Type> type = type_shown_by(child)) return type;
    return std::nullopt;
}

using NameTypes = std::map<std::string, std::optional<Type>, NameOrder>;

void find_types(const Syntax& node, std::optional<Type> wanted, NameTypes& types) {
    if (node.kind == Syntax::Kind::name) {
        // Text can be compared with a whole number too.
        std::optional<Type>& type = types[node.text];
        if (!type || wanted == Type::text) type = wanted;
    }
    if (node.is("test")) wanted = type_shown_by(node);
    if (node.is("and") || node.is("or") || node.is("not")) wanted = Type::boolean;
    if (node.is("arithmetic") || node.is("negative")) wanted = Type::real;
    for (const Syntax& child : std::span(node.children).subspan(node.is("call") ? 1 : 0))
        find_types(child, wanted, types);
}

}  // namespace

Result<std::shared_ptr<const FilterSpec>> bind_filter(const std::string& text) {
    DECANT_LET(tree, parse_expression(text));
    NameTypes types;
    find_types(tree, Type::boolean, types);
    Schema names{"", {}, {}};
    for (const auto& [name, type] : types) names.fields.push_back({.name = name, .type = type.value_or(Type::text)});
    DECANT_LET(expr, bind_expression(tree, {names, "the message"}));
    DECANT_LET(condition, make_condition(std::move(expr)));
    return std::make_shared<const FilterSpec>(FilterSpec{text, names, condition});
}

}  // namespace decant
