#include "daemon/cli/run_words.h"

#include <algorithm>
#include <filesystem>

#include "engine/base/text.h"

namespace decant {
namespace {

// The first bare word that follows no --input. Failing that, the one that is named like a script, or else the last.
size_t place_of_script(const std::vector<RunWord>& words) {
    size_t best = words.size();
    bool follows_input = false;
    for (size_t i = 0; i < words.size(); ++i) {
        if (words[i].kind != RunWord::Kind::bare)
            follows_input = words[i].kind == RunWord::Kind::input;
        else if (!follows_input)
            return i;
        else if (best == words.size() || !words[best].text.ends_with(".esp"))
            best = i;
    }
    return best;
}

// A shell makes `s=a.csv s=b.csv` of `s={a,b}.csv`.
bool names_its_stream(const std::string& word) {
    std::error_code ignored;
    const size_t equals = word.find('=');
    return equals != std::string::npos && equals < word.find_first_of("/*?[{") &&
           !std::filesystem::exists(word.substr(0, word.find('/')), ignored);
}

}  // namespace

Status sort_out_words(std::vector<RunWord> words, RunOptions& options) {
    if (const size_t script = place_of_script(words); script < words.size())
        options.script = std::exchange(words[script], {RunWord::Kind::other_option, ""}).text;
    bool follows_input = false;
    for (const auto& [kind, text] : words) {
        if (kind != RunWord::Kind::bare) follows_input = kind == RunWord::Kind::input;
        if (kind == RunWord::Kind::other_option) continue;
        if (!follows_input) return Error{"usage", quote(text) + " follows no --input", "write --input STREAM=FILE..."};
        if (kind == RunWord::Kind::bare && !names_its_stream(text)) {
            options.inputs.back().words.push_back(text);
            continue;
        }
        const size_t equals = text.find('=');
        if (equals == std::string::npos) return Error{"usage", "--input takes STREAM=FILE, not " + quote(text)};
        options.inputs.push_back({text.substr(0, equals), {}});
        if (equals + 1 < text.size()) options.inputs.back().words.push_back(text.substr(equals + 1));
    }
    for (const InputArgument& input : options.inputs)
        if (input.words.empty()) return Error{"usage", "--input takes STREAM=FILE, not " + quote(input.stream + "=")};
    return Ok{};
}

}  // namespace decant
