#include "engine/plan/method.h"

#include <algorithm>
#include <fmt/format.h>

#include "engine/base/text.h"

namespace decant {
namespace {

Error wrong(const MethodArgument& argument, std::string message, std::string hint = {}) {
    return {"wrong_arguments", std::move(message), std::move(hint), argument.span};
}

}  // namespace

uint32_t MethodRequest::fingerprint() const {
    uint32_t all = fingerprint_of(name);
    for (const NamedColumn& column : columns) all = fingerprint_of(all, column.column.index);
    for (const MethodArgument& argument : arguments) all = fingerprint_of(all, argument.name, argument.value);
    return all;
}

const MethodArgument* MethodRequest::find(const std::string& argument) const {
    const auto found = std::ranges::find(arguments, argument, &MethodArgument::name);
    return found == arguments.end() ? nullptr : &*found;
}

Status MethodRequest::check_arguments(const std::vector<std::string>& known) const {
    for (const MethodArgument& argument : arguments) {
        if (std::ranges::count(known, argument.name) == 0)
            return wrong(argument, name + " has no " + quote(argument.name), suggest(argument.name, known));
        if (find(argument.name) != &argument) return wrong(argument, argument.name + " is given twice", "remove one");
    }
    return Ok{};
}

Status MethodRequest::check_either(const std::string& one, const std::string& other) const {
    const MethodArgument* second = find(other);
    if (find(one) == nullptr || second == nullptr) return Ok{};
    return wrong(*second, fmt::format("{} and {} say the same thing", one, other), "remove one");
}

Result<double> MethodRequest::number(const std::string& argument, double otherwise, double least, double most) const {
    const MethodArgument* given = find(argument);
    if (given == nullptr) return otherwise;
    if (!given->is_duration && given->value >= least && given->value <= most) return given->value;
    return wrong(*given, fmt::format("{} is a plain number from {:g} to {:g}", argument, least, most));
}

Result<int> MethodRequest::count(const std::string& argument, int otherwise, int most) const {
    const MethodArgument* given = find(argument);
    if (given == nullptr) return otherwise;
    if (number(argument, 0, 1, most) && given->value == std::floor(given->value)) return static_cast<int>(given->value);
    return wrong(*given, fmt::format("{} is a whole number from 1 to {}", argument, most));
}

Result<size_t> MethodRequest::choice(const std::string& argument, const std::vector<std::string>& choices) const {
    const MethodArgument* given = find(argument);
    if (given == nullptr) return size_t{0};
    const auto found = std::ranges::find(choices, lower(given->text.value_or("")));
    if (found != choices.end()) return static_cast<size_t>(found - choices.begin());
    return wrong(*given, "no such " + argument, "choose from " + join(choices));
}

Error MethodRequest::lacks(const std::string& what, const std::string& example) const {
    return {"wrong_arguments", name + " needs " + what, fmt::format("write {}({})", name, example), span};
}

Result<double> MethodRequest::seconds(const std::string& argument) const {
    const MethodArgument* given = find(argument);
    if (given == nullptr) return 0.0;
    if (given->is_duration) return given->value;
    return wrong(*given, argument + " is a duration, such as 30s");
}

}  // namespace decant
