#include "daemon/http/failed_writes.h"

#include <charconv>
#include <fmt/format.h>

namespace decant {
namespace {

// The first line finds a mark without a pass over the whole body.
std::string mark_prefix(std::string_view body) {
    return fmt::format("write {:08x} ", crc_of(body.substr(0, body.find('\n'))));
}

}  // namespace

std::string mark_of_write(std::string_view body) {
    return fmt::format("{}{:010} {:08x}", mark_prefix(body), body.size(), crc_of(body));
}

// A mark's value has one character for each write of that body.
void remember_failed_write(Dataflow& dataflow, const std::string& mark) {
    const SourceOffsets& marks = dataflow.offsets();
    dataflow.commit_offsets({{mark, marks.contains(mark) ? marks.at(mark) + '+' : "+"}});
}

size_t take_failed_write(Dataflow& dataflow, std::string_view body) {
    const SourceOffsets& marks = dataflow.offsets();
    const std::string prefix = mark_prefix(body);
    size_t longest = 0;
    for (auto mark = marks.lower_bound(prefix); mark != marks.end() && mark->first.starts_with(prefix); ++mark) {
        const std::string_view digits = std::string_view(mark->first).substr(prefix.size());
        size_t length = 0;
        std::from_chars(digits.begin(), digits.end(), length);
        if (length == 0 || length > body.size()) continue;
        const bool ends_line = length == body.size() || body[length - 1] == '\n' || body[length] == '\n';
        if (ends_line && mark->first == mark_of_write(body.substr(0, length))) longest = length;
    }
    if (longest == 0) return 0;
    const std::string mark = mark_of_write(body.substr(0, longest));
    dataflow.commit_offsets({{mark, marks.at(mark).substr(1)}});
    return longest;
}

}  // namespace decant
