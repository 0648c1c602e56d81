#include "daemon/connectors/outlet.h"

namespace decant {

std::vector<std::string_view> rows_of(const Chunk& chunk) {
    std::vector<std::string_view> rows;
    const std::string_view lines = chunk.lines;
    bool in_quotes = false;
    for (size_t start = 0, end = 0; end < lines.size(); ++end) {
        if (lines[end] == '"' && !chunk.header.empty() && !lines.substr(start).starts_with("#{"))
            in_quotes = !in_quotes;
        if (lines[end] != '\n' || in_quotes) continue;
        rows.push_back(lines.substr(start, end + 1 - start));
        start = end + 1;
    }
    return rows;
}

}  // namespace decant
