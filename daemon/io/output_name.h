// What the name of an output file promises of its content.
#pragma once

#include <filesystem>
#include <optional>

#include "engine/base/result.h"
#include "engine/formats/format.h"

namespace decant {

struct OutputKind {
    Format format = Format::json;
    bool is_gzip = false;
};

// The extension decides, then the format that was `chosen`. Fails if the two differ, or if the extension is that of a
// format that Decant does not write.
Result<OutputKind> output_kind_of(const std::filesystem::path& file, std::optional<Format> chosen);

}  // namespace decant
