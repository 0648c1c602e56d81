#include "daemon/cli/shell/prompt.h"

#include <clocale>
#include <csignal>
#include <cstring>
#include <editline/readline.h>
#include <filesystem>
#include <iostream>
#include <memory>
#include <unistd.h>
#include <utility>

#include "daemon/io/state_files.h"
#include "engine/base/text.h"

namespace decant {
namespace {

constexpr std::string_view keywords =
    "ACCURACY ALTER ARBITRATE AS AUTO BETWEEN BY CALIBRATION CHECKPOINT COMPRESS CREATE DEADBAND DEDUPLICATE DELAY "
    "DROP EVERY "
    "EXPLAIN EXPORT FLAG FLUSH FORMAT FROM FRONT HISTORY INTO JOIN KEEP KEY LATENESS MERGE MINIMIZE MISSING MODEL "
    "MODELS NONE OUTLIERS OVER PARETO PAUSE PICK POINT PREDICT QUALITY QUERIES QUERY REAL REJECT REPEATS REPLACE "
    "REPLAY REPROCESS REQUIRE RESAMPLE RESET RESUME REVISIONS ROWS SAMPLE SAVE SELECT SENSORS SET SHOW SINCE SINKS "
    "SMOOTH SOURCES SPECTRUM STREAM STREAMS TABLE TABLES TAIL TIME TO TRAIN TWINS USING VIRTUALIZE WHERE WITH WITHIN";

std::vector<std::string> offered_names;

volatile std::sig_atomic_t was_interrupted = 0;

// Gives the matches one by one, for the library to free.
char* next_match(const char* start, int number) {
    const std::string_view typed = start;
    std::vector<std::string> words = offered_names;
    for (const std::string_view keyword : split(keywords, ' '))
        words.push_back(typed == lower(typed) ? lower(keyword) : std::string(keyword));
    std::erase_if(words, [&](std::string_view word) { return !same_name(word.substr(0, typed.size()), typed); });
    std::ranges::sort(words);
    words.erase(std::ranges::unique(words).begin(), words.end());
    return std::cmp_less(number, words.size()) ? strdup(words[static_cast<size_t>(number)].c_str()) : nullptr;
}

std::string history_file() {
    const std::filesystem::path folder = user_state_folder();
    std::error_code ignored;
    std::filesystem::create_directories(folder, ignored);
    std::filesystem::permissions(folder, std::filesystem::perms::owner_all, ignored);
    return folder / "history";
}

}  // namespace

Prompt::Prompt() : is_terminal_(isatty(STDIN_FILENO) != 0) {
    if (!is_terminal_) return;
    std::setlocale(LC_CTYPE, "");  // NOLINT(concurrency-mt-unsafe): there is one thread.
    static std::string word_breaks = " \t\n(),;=<>+-*/'\"";
    rl_basic_word_break_characters = rl_completer_word_break_characters = word_breaks.data();
    rl_attempted_completion_function = [](const char* start, int /*from*/, int /*to*/) {
        rl_attempted_completion_over = 1;
        return rl_completion_matches(start, next_match);
    };
    constexpr int remembered_statements = 1'000;
    using_history();
    stifle_history(remembered_statements);
    history_ = history_file();
    read_history(history_.c_str());
    // Without SA_RESTART, so that it ends a read.
    struct sigaction action{};
    action.sa_handler = [](int /*signal*/) { was_interrupted = 1; };
    sigaction(SIGINT, &action, nullptr);
}

std::optional<std::string> Prompt::read(const char* prompt, bool& is_cancelled) const {
    if (std::string line; !is_terminal_) return std::getline(std::cin, line) ? std::optional(line) : std::nullopt;
    was_interrupted = 0;
    const std::unique_ptr<char, void (*)(void*)> line(readline(prompt), free);
    is_cancelled = !line && was_interrupted != 0;
    if (!line) std::cout << '\n' << std::flush;
    if (is_cancelled) return "";
    return line ? std::optional<std::string>(line.get()) : std::nullopt;
}

void Prompt::remember(const std::string& statement) const {
    if (!is_terminal_ || lower(statement).starts_with("auth")) return;
    add_history(statement.c_str());
    write_history(history_.c_str());
}

void Prompt::offer(const std::vector<std::string>& names) {
    offered_names = names;
}

}  // namespace decant
