// Layers between a file's bytes and its text.
#pragma once

#include <functional>

#include "engine/base/result.h"

namespace decant {

// Gives the next bytes, good until the next call; none at the end.
using ByteSource = std::function<Result<std::string_view>()>;

// Undoes gzip and UTF-16, if the first bytes show either.
ByteSource unpacked(ByteSource source);

std::string gzipped(std::string_view bytes);

}  // namespace decant
