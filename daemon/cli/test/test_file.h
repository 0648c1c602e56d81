// The text of a test file, cut into steps. docs/reference/testing.md describes the format.
#pragma once

#include <string>
#include <vector>

#include "engine/base/result.h"

namespace decant {

struct TestStep {
    enum class Kind : uint8_t { statement, script, feed, wait, clock, expect, error };

    Kind kind = Kind::statement;
    Span span;
    std::string argument;  // The rest of the directive's line, or the statement.
    std::string block{};   // The indented lines under it, without the indentation.
};

struct TestCase {
    std::string title;
    std::vector<TestStep> steps;  // With those that stand before the file's first test.
};

Result<std::vector<TestCase>> parse_test_file(std::string_view text);

}  // namespace decant
