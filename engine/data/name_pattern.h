// A pattern for the names in an input, such as 'Temp_{depth}cm'. What stands in place of the braces fills that column.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace decant {

class NamePattern {
public:
    // A star stands for any text, or none. Braces count only round a name that `is_column` knows.
    NamePattern(std::string_view text, const std::function<bool(std::string_view)>& is_column);

    // The names in its braces, in order.
    [[nodiscard]] const std::vector<std::string>& columns() const { return columns_; }
    // It fits any name at all.
    [[nodiscard]] bool is_open() const;
    // What stands for each of its columns, if the name fits. Case is ignored, and earlier braces take all that they
    // can.
    [[nodiscard]] std::optional<std::vector<std::string_view>> match(std::string_view name) const;

private:
    std::vector<std::string> literals_{""};  // One before each gap, and one after the last.
    std::vector<bool> is_named_;             // By gap.
    std::vector<std::string> columns_;
};

}  // namespace decant
