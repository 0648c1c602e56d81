// Lines from a person, with history and completion. libedit stays behind this header.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace decant {

// There can be only one, since the library has no handle.
class Prompt {
public:
    Prompt();

    // Gives nothing at the end of input. Ctrl-C sets `is_cancelled`.
    std::optional<std::string> read(const char* prompt, bool& is_cancelled) const;
    void remember(const std::string& statement) const;
    // Names to complete, beside the keywords.
    static void offer(const std::vector<std::string>& names);

private:
    bool is_terminal_;
    std::string history_;
};

}  // namespace decant
