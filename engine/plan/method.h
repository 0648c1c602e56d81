// A method and its arguments, as in SMOOTH x USING lowpass(order => 4). The grammar knows only this form.
#pragma once

#include <string>
#include <vector>

#include "engine/base/result.h"
#include "engine/data/schema.h"

namespace decant {

struct NamedColumn {
    ColumnRef column;
    std::string name;
    Span span{};
};

struct MethodArgument {
    std::string name;          // The argument's name, in lower case.
    double value = null_real;  // A duration is in seconds.
    bool is_duration = false;
    Span span{};
    std::optional<std::string> text{};  // A name, or text in quotes.
    std::vector<double> pair{};
    std::vector<size_t> fields{};  // If it differs from row to row: the REAL field that holds it, or the two of a pair.
};

struct MethodRequest {
    std::string name;
    std::string text;
    std::vector<NamedColumn> columns;  // Measurements, all of them.
    std::vector<MethodArgument> arguments;
    Span span{};

    // A fingerprint of the method, its columns and the values of its arguments.
    [[nodiscard]] uint32_t fingerprint() const;

    // The argument of that name. Null if it was not given.
    [[nodiscard]] const MethodArgument* find(const std::string& argument) const;
    [[nodiscard]] Status check_arguments(const std::vector<std::string>& known) const;
    [[nodiscard]] Status check_either(const std::string& one, const std::string& other) const;

    [[nodiscard]] Result<double> number(const std::string& argument, double otherwise, double least, double most) const;
    [[nodiscard]] Result<int> count(const std::string& argument, int otherwise, int most) const;
    // 0 if it was not given.
    [[nodiscard]] Result<double> seconds(const std::string& argument) const;
    // The place of the one that was given, or 0.
    [[nodiscard]] Result<size_t> choice(const std::string& argument, const std::vector<std::string>& choices) const;
    [[nodiscard]] Error lacks(const std::string& what, const std::string& example) const;
};

}  // namespace decant
