// The table of formats. Callers ask a format's record what it can do, and do not compare it with a particular one.
#pragma once

#include <span>

#include "engine/ingest/decoder.h"

namespace decant {

class Encoder;
struct EncodeOptions;

struct FormatSpec {
    Format id;
    std::string_view name;
    std::string_view content_type{};             // Empty if the format is only read, or only shown to people.
    std::string_view single_row_content_type{};  // The content type of a single row, if it has another.

    // Null if the format is not read, or not written.
    std::unique_ptr<Decoder> (*make_decoder)(DecodeOptions, DecodeTarget&) = nullptr;
    std::unique_ptr<Encoder> (*make_encoder)(const Schema&, const Level&, const EncodeOptions&) = nullptr;

    bool is_json = false;                           // A row shows where it ends, and notices need no comment mark.
    bool has_header = false;                        // Columns go by position, and a first line names them.
    bool quotes_newlines = false;                   // A cell in double quotes may span lines.
    bool names_stream = false;                      // Each line starts with a measurement.
    bool has_timestamp = false;                     // A row's time has no name, and is in units of `precision`.
    bool stateful_decoder = false;                  // A message affects later ones, so senders cannot share a decoder.
    bool stateful_encoder = false;                  // A row affects later ones, so threads cannot share out a batch.
    std::span<const std::string_view> key_names{};  // Members that always identify the sensor.
};

const FormatSpec& format_spec(Format format);
std::string format_name(Format format);

enum class FormatUse : uint8_t {
    input,
    output,
    exchange,  // Output for other programs.
};

std::optional<Format> find_format(std::string_view name, FormatUse use);
inline std::optional<Format> parse_format(std::string_view name) {
    return find_format(name, FormatUse::output);
}
inline std::optional<Format> parse_input_format(std::string_view name) {
    return find_format(name, FormatUse::input);
}
// The choices to offer a user, with `first` at the front.
std::vector<std::string> format_names(FormatUse use, std::optional<Format> first = {});

// Guesses from the first bytes of a file.
Format detect_format(std::string_view start);
// Does a line of this line protocol have `name` as its measurement?
bool has_measurement(std::string_view lines, std::string_view name);

// The format must be one for input. `target` must outlive the decoder.
std::unique_ptr<Decoder> make_decoder(DecodeOptions options, DecodeTarget& target);

// For the factories of a `FormatSpec`.
template <class Base, class Derived, class... Arguments>
std::unique_ptr<Base> construct(Arguments... arguments) {
    return std::make_unique<Derived>(std::forward<Arguments>(arguments)...);
}

}  // namespace decant
