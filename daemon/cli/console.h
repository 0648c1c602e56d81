// What the commands say to their user.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "engine/base/printable.h"
#include "engine/base/result.h"
#include "engine/ingest/decoder.h"
#include "lang/diagnostic.h"

namespace decant {

constexpr int exit_done = 0;
constexpr int exit_failed = 1;
constexpr int exit_usage = 2;

// A terminal gets control characters as escapes, and anything else gets the exact bytes. False, with `errno`, if the
// file takes no more.
bool print_to(int descriptor, std::string_view text);
// To standard output.
bool print(std::string_view text);
// To standard error, with control characters as escapes. Line breaks stay, so data in the text must be `printable`.
void print_note(std::string_view text);
// Shows the text at most once a second, on one line of a terminal that shows no rows. The next note takes its place.
void show_progress(const std::function<std::string()>& text);

// The error with its place in `source`, which came from `file`, as the whole message.
Error located(const Error& error, std::string_view source, const std::string& file);
Error located(Diagnostic diagnostic, const std::string& file);
// For a command that has printed its failures itself.
inline Error already_reported() {
    return {"located", ""};
}
// Prints the error, if there is one, and gives the exit status.
int exit_status(const Status& status);

bool output_is_terminal();
inline Format output_format(std::optional<Format> chosen) {
    return chosen.value_or(output_is_terminal() ? Format::table : Format::json);
}

// Reads a script or a config.
Result<std::string> read_text_file(const std::string& path);
// Where the relative paths in a file start.
std::filesystem::path folder_of(const std::string& path);

}  // namespace decant
