// The command line as data, and the man page and the shells' completions that are made from it.
#pragma once

#include <string>
#include <vector>

namespace decant {

struct OptionUsage {
    std::string name;  // With its dashes; a word in capitals if it has none.
    std::string help;
    bool takes_value = false;
    std::vector<std::string> choices{};
};

struct CommandUsage {
    std::string name;
    std::string job;
    std::string examples;  // One example on each line.
    std::vector<OptionUsage> options{};
};

using Usage = std::vector<CommandUsage>;

// The examples for the help of a command, which must exist.
const std::string& examples_of(const std::string& command);

std::string man_page(const Usage& usage, const std::string& version);
// For bash, zsh or fish.
std::string completion_script(const Usage& usage, const std::string& shell);

}  // namespace decant
