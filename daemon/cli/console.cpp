#include "daemon/cli/console.h"

#include "daemon/io/files.h"
#include "engine/base/limits.h"

namespace decant {

bool print_to(int descriptor, std::string_view text) {
    if (text.empty()) return true;
    return isatty(descriptor) != 0 ? write_all(descriptor, printable_lines(text)) : write_all(descriptor, text);
}

bool print(std::string_view text) {
    return print_to(STDOUT_FILENO, text);
}

namespace {

// Back to the start of the line, and clear it.
constexpr std::string_view wipe = "\r\x1B[K";

bool shows_progress() {
    static const bool shows = isatty(STDERR_FILENO) != 0 && !output_is_terminal();
    return shows;
}

}  // namespace

void show_progress(const std::function<std::string()>& text) {
    using Clock = std::chrono::steady_clock;
    static Clock::time_point shown = Clock::now();
    if (!shows_progress() || Clock::now() - shown < std::chrono::seconds(1)) return;
    shown = Clock::now();
    write_all(STDERR_FILENO, std::string(wipe) + printable(text()) + "\r");
}

void print_note(std::string_view text) {
    if (shows_progress()) write_all(STDERR_FILENO, wipe);
    write_all(STDERR_FILENO, printable_lines(text));
}

Error located(const Error& error, std::string_view source, const std::string& file) {
    return located(diagnose(error, source), file);
}

Error located(Diagnostic diagnostic, const std::string& file) {
    diagnostic.message = printable(diagnostic.message);
    return {"located", diagnostic.text(printable(file))};
}

int exit_status(const Status& status) {
    if (status) return exit_done;
    const Error& error = status.error();
    // Whoever read our output has had enough, as `head` does.
    if (error.code == "reader_left") return exit_done;
    print_note(error.code == "located" ? error.message : located(error, {}, "").message);
    return error.code == "usage" ? exit_usage : exit_failed;
}

bool output_is_terminal() {
    return isatty(STDOUT_FILENO) != 0;
}

Result<std::string> read_text_file(const std::string& path) {
    DECANT_LET(text, read_whole_file(path, limits::statement_bytes));
    DECANT_TRY(check_is_text(text, path));
    return text;
}

std::filesystem::path folder_of(const std::string& path) {
    std::error_code ignored;
    return std::filesystem::absolute(path, ignored).parent_path().lexically_normal();
}

}  // namespace decant
