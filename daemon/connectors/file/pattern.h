// Paths such as loggers/{station}/*.dat: a shell's pattern, whose parts in braces fill columns.
#pragma once

#include "engine/ingest/decoder.h"

namespace decant {

// Each part in braces stands for a character or more.
std::string glob_of(std::string_view pattern);
bool fits_pattern(std::string_view pattern, std::string_view path);
// For a path that the glob has found. Each part in braces takes as little as it can.
Labels labels_in_path(std::string_view pattern, std::string_view path);

}  // namespace decant
