// The functions that take or give text, and the conversions of CAST.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/expr/expr.h"

namespace decant {

struct TextFunction {
    // One row's argument. Its type says which member counts.
    struct Argument {
        std::string_view text{};
        int64_t integer = null_int;
        double real = null_real;
    };
    struct Call {
        std::span<const Argument> arguments;
        const Zone& zone;

        [[nodiscard]] std::string_view text(size_t place) const { return arguments[place].text; }
        [[nodiscard]] int64_t integer(size_t place) const { return arguments[place].integer; }
    };

    std::string name;
    std::vector<Type> takes;
    Type gives;
    Value (*apply)(const Call& call);
    size_t optional = 0;         // So many of the last arguments may be left out.
    bool repeats = false;        // The last argument may come any number of times.
    bool accepts_nulls = false;  // Otherwise a null argument gives null.
};

std::vector<std::string> text_function_names();
// The name must be among them, or be || or LIKE.
Result<Expr> make_text_call(const std::string& name, std::vector<Expr> arguments);
// Converts to TEXT, REAL or INT. Text that is no number gives null.
Result<Expr> make_cast(Expr expr, Type type);

}  // namespace decant
