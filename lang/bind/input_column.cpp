// Where a column of a stream or a table is in the input, and how it is written there.
#include <fmt/format.h>

#include "engine/data/time_reader.h"
#include "lang/bind/binding.h"

namespace decant {
namespace {

Status bind_sources(const Syntax& from, const Syntax& column, InputColumn& input) {
    input.from_file = from.find("FILE") != nullptr;
    input.sources.clear();
    for (const Syntax& source : from.children) {
        if (source.is("OR")) input.aliases.push_back(source[0].text);
        if (source.kind == Syntax::Kind::string) input.sources.push_back(source.text);
    }
    if (input.from_file && !column[1].is("KEY"))
        return Error{"bad_option", "only a KEY can come FROM FILE", "", from.span};
    if (input.sources.size() > 1 && !column[1].is("TIME"))
        return Error{"bad_option", "only a TIME can come from several columns", "for other names, write 'a' OR 'b'",
                     from.span};
    return Ok{};
}

// A source that is no pattern gives none.
Result<std::optional<NamePath>> bind_path(const std::string& source, const Syntax& column, const Schema& schema) {
    const auto is_column = [&](std::string_view name) { return schema.find(name) && !same_name(name, column[0].text); };
    NamePath path{{source, is_column}, {}, {}};
    for (const std::string_view level : split(source, '.')) {
        const bool is_in_braces = level.size() > 2 && level.starts_with('{') && level.find('}') == level.size() - 1;
        if (path.levels.emplace_back(level, is_column).columns().empty() && is_in_braces)
            return Error{"bad_option", "the path has " + quote(level) + ", and no other column has that name",
                         fmt::format("add {} KEY to the stream", level.substr(1, level.size() - 2)), column.span};
    }
    if (path.levels.size() > limits::nesting) return Error{"bad_option", "the path is too deep", "", column.span};
    if (path.whole.columns().empty()) return std::optional<NamePath>();
    if (const Syntax* except = column.find("EXCEPT"))
        for (const Syntax& name : except->children)
            path.exceptions.emplace_back(name.text, [](std::string_view /*name*/) { return false; });
    return std::optional(path);
}

}  // namespace

Result<InputColumn> bind_input(const Syntax& column, ColumnRef place) {
    InputColumn input{place, {column[0].text}};
    if (const Syntax* from = column.find("FROM")) DECANT_TRY(bind_sources(*from, column, input));
    const Syntax* missing = column.find("MISSING");
    if (missing == nullptr) return input;
    for (const Syntax& marker : missing->children) {
        if (marker.kind == Syntax::Kind::string)
            input.missing_texts.push_back(marker.text);
        else
            DECANT_TRY(assign(input.missing_numbers.emplace_back(), bind_number(marker)));
    }
    return input;
}

Status bind_paths(const Syntax& column, const Schema& schema, InputColumn& input) {
    std::vector<std::string> names = input.aliases;
    if (input.sources.size() == 1) names.insert(names.begin(), input.sources.front());
    for (const std::string& name : names) {
        DECANT_LET(path, bind_path(name, column, schema));
        if (path) input.paths.push_back(*path);
    }
    if (const Syntax* except = column.find("EXCEPT"); except != nullptr && input.paths.empty())
        return Error{"bad_option", "EXCEPT leaves names out of a pattern", "write one like FROM 'Temp_{depth}'",
                     except->span};
    if (input.paths.empty()) return Ok{};
    if (input.paths.size() < names.size())
        return Error{"bad_option", "either all the names of a column have braces, or none has", "", column.span};
    input.aliases.clear();
    return Ok{};
}

Result<TimeSpelling> bind_time_spelling(const Syntax& column) {
    TimeSpelling spelling;
    if (const Syntax* format = column.find("FORMAT")) {
        spelling.format = (*format)[0].text;
        DECANT_TRY(TimeFormat::validate(spelling.format).at((*format)[0].span));
    }
    if (const Syntax* name = column.find("ZONE"))
        DECANT_TRY(assign(spelling.zone, Zone::load((*name)[0].text).at((*name)[0].span)));
    const Syntax* unit = column.find("UNIT");
    if (unit == nullptr) return spelling;
    const Syntax& name = (*unit)[0];
    spelling.unit = same_name(name.text, "days") ? day : parse_time_unit(name.text).value_or(0);
    if (spelling.unit == 0)
        return Error{"bad_option", "no unit " + quote(name.text), "choose from s, ms, us, ns, days", name.span};
    if (!spelling.format.empty())
        return Error{"bad_option", "UNIT is for numbers and FORMAT for text", "remove one", unit->span};
    return spelling;
}

}  // namespace decant
