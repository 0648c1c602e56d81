#include "engine/formats/format.h"

#include <array>

#include "engine/base/text.h"

namespace decant {

// NOLINTNEXTLINE(readability-redundant-declaration): it is so only where the folder is compiled as one file.
extern const FormatSpec table_format, json_format, csv_format, line_format, senml_format;

namespace {

// In the order in which they are offered to users.
constexpr std::array all_formats{&table_format, &json_format, &csv_format, &line_format, &senml_format};

bool serves(const FormatSpec& format, FormatUse use) {
    if (use == FormatUse::input) return format.make_decoder != nullptr;
    return format.make_encoder != nullptr && (use == FormatUse::output || !format.content_type.empty());
}

}  // namespace

const FormatSpec& format_spec(Format format) {
    return *all_formats.at(
        static_cast<size_t>(std::ranges::find(all_formats, format, &FormatSpec::id) - all_formats.begin()));
}

std::string format_name(Format format) {
    return std::string(format_spec(format).name);
}

std::optional<Format> find_format(std::string_view name, FormatUse use) {
    for (const FormatSpec* format : all_formats)
        if (serves(*format, use) && same_name(name, format->name)) return format->id;
    return std::nullopt;
}

std::vector<std::string> format_names(FormatUse use, std::optional<Format> first) {
    std::vector<std::string> names;
    for (const FormatSpec* format : all_formats)
        if (serves(*format, use)) names.emplace(format->id == first ? names.begin() : names.end(), format->name);
    return names;
}

std::unique_ptr<Decoder> make_decoder(DecodeOptions options, DecodeTarget& target) {
    const FormatSpec& format = format_spec(options.format);
    return format.make_decoder(std::move(options), target);
}

}  // namespace decant
