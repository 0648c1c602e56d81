#include "daemon/cli/shell/tables.h"

#include <fmt/format.h>

#include "engine/base/printable.h"

namespace decant {
namespace {

std::string cell_text(const Json& value) {
    if (value.is_number_float()) return fmt::format("{:.6g}", value.get<double>());
    std::vector<std::string> parts;
    if (value.is_structured()) {
        for (const auto& [name, part] : value.items())
            parts.push_back((value.is_object() ? printable(name) + '=' : "") +
                            (part.is_object() ? '(' + cell_text(part) + ')' : cell_text(part)));
        return join(parts);
    }
    if (value.is_null()) return {};
    return printable(value.is_string() ? value.get<std::string>() : value.dump());
}

size_t width_of(std::string_view text) {
    return static_cast<size_t>(std::ranges::count_if(text, [](unsigned char c) { return (c & 0xC0U) != 0x80; }));
}

std::string table_of(const Json& rows) {
    if (rows.empty()) return "no rows\n";
    std::vector<std::string> names;
    for (const Json& row : rows)
        for (const auto& [name, value] : row.items())
            if (!cell_text(value).empty() && std::ranges::count(names, name) == 0) names.push_back(name);
    std::vector<std::string> lines(rows.size() + 2);
    for (const std::string& name : names) {
        std::vector<std::string> cells{printable(name), ""};
        for (const Json& row : rows) cells.push_back(cell_text(row.value(name, Json())));
        const size_t width = width_of(std::ranges::max(cells, {}, width_of));
        cells[1].assign(width, '-');
        for (size_t i = 0; i < lines.size(); ++i)
            lines[i] += cells[i] + std::string(width + 2 - width_of(cells[i]), ' ');
    }
    std::string table;
    for (const std::string& line : lines) table += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    return table;
}

}  // namespace

std::string text_of_reply(const Json& reply) {
    std::string text = reply.contains("rows") && reply["rows"].is_array() ? table_of(reply["rows"]) : "";
    for (const auto& [name, value] : reply.items()) {
        if (name == "ok" || name == "graphviz" || (name == "rows" && value.is_array()) || cell_text(value).empty())
            continue;
        text += value.is_array() && value.front().is_object() ? '\n' + table_of(value) + '\n'
                                                              : name + ": " + cell_text(value) + '\n';
    }
    return text.empty() ? "ok\n" : text;
}

}  // namespace decant
