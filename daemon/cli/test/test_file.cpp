#include "daemon/cli/test/test_file.h"

#include <map>

#include "engine/base/text.h"
#include "lang/lexis.h"

namespace decant {
namespace {

using Kind = TestStep::Kind;

std::string_view take_line(std::string_view& rest) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    return line;
}

// It ends at the first line that is empty or not indented.
std::string take_block(std::string_view& rest) {
    std::string block;
    const size_t indent = rest.find_first_not_of(" \t");
    while ((rest.starts_with(' ') || rest.starts_with('\t')) && !trim(rest.substr(0, rest.find('\n'))).empty()) {
        const std::string_view line = take_line(rest);
        block.append(line.substr(std::min(indent, line.find_first_not_of(" \t")))) += '\n';
    }
    return block;
}

}  // namespace

Result<std::vector<TestCase>> parse_test_file(std::string_view text) {
    static const std::map<std::string, Kind, std::less<>> directives{{"load", Kind::script},   {"feed", Kind::feed},
                                                                     {"wait", Kind::wait},     {"clock", Kind::clock},
                                                                     {"expect", Kind::expect}, {"error", Kind::error}};
    std::vector<TestCase> tests{{}};
    for (std::string_view rest = text.substr(gap_length(text)); !rest.empty(); rest.remove_prefix(gap_length(rest))) {
        const size_t offset = text.size() - rest.size();
        const std::string_view word = rest.substr(0, word_length(rest));
        const auto directive = directives.find(word);
        if (word != "test" && directive == directives.end()) {
            const size_t length = StatementSplitter().scan(rest);
            if (length == 0)
                return Error{"syntax",
                             "this is neither a directive nor a statement that ends in ';'",
                             "the directives are test, load, feed, wait, clock, expect and error",
                             {offset, word.size()}};
            tests.back().steps.push_back({Kind::statement, {offset, length}, std::string(rest.substr(0, length))});
            rest.remove_prefix(length);
            continue;
        }
        const std::string_view line = trim(take_line(rest));
        const std::string argument(trim(line.substr(word.size())));
        if (word == "test")
            tests.push_back({argument, tests.front().steps});
        else
            tests.back().steps.push_back({directive->second, {offset, line.size()}, argument, take_block(rest)});
    }
    if (tests.size() > 1) tests.erase(tests.begin());
    return tests;
}

}  // namespace decant
