// Tells the script from the inputs on the command line of `run` and `tune`, where a shell may have made many of one.
#pragma once

#include "daemon/cli/commands.h"

namespace decant {

struct RunWord {
    enum class Kind : uint8_t { input, bare, other_option };
    Kind kind;
    std::string text;
};

// Sets the script and the inputs. The words are in the order in which they were typed.
Status sort_out_words(std::vector<RunWord> words, RunOptions& options);

}  // namespace decant
