// How `CellEncoder` spells CSV.
#pragma once

#include <string>
#include <vector>

#include "engine/formats/csv_formulas.h"
#include "engine/formats/encoder.h"

namespace decant {

struct CsvStyle {
    static constexpr bool has_fixed_columns = true;
    static constexpr std::string_view integer_suffix{};
    static std::string header(const std::vector<std::string>& names) {
        std::string line;
        for (const std::string& name : names) key(line, line.empty() ? "" : ",", name);
        return line + '\n';
    }
    static std::string label(const std::string& /*name*/, size_t /*position*/) { return ","; }
    static void start(std::string& out, const std::string& /*label*/, Time time, const EncodeOptions& options) {
        options.zone.append_time(out, time);
    }
    static void key(std::string& out, const std::string& label, std::string_view part) { text(out += label, part); }
    static void text(std::string& out, std::string_view content) {
        if (needs_apostrophe(content)) [[unlikely]]
            return cell(out, '\'' + std::string(content));
        cell(out, content);
    }
    static void null(std::string& out, const std::string& label) { out += label; }
    static void end(std::string& out, size_t /*fields_start*/, Time /*time*/) { out += '\n'; }

private:
    static void cell(std::string& out, std::string_view content) {
        if (content.find_first_of(",;\t\"\r\n") == std::string_view::npos && trim(content).size() == content.size())
            return append_as_utf8(out, content);
        for (const std::string_view piece : split(content, '"')) {
            append_as_utf8(out += '"', piece);
            out += '"';
        }
    }
};

}  // namespace decant
