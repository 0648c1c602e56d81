// Layers between a file's bytes and its text.
#pragma once

#include <functional>

#include "engine/base/result.h"

namespace decant {

constexpr size_t read_buffer_bytes = 262'144;

// Gives the next bytes, valid until the next call; none at the end.
using ByteSource = std::function<Result<std::string_view>()>;

// Reads until it has so many bytes or more. It gives fewer only if the source has ended.
Result<std::string> read_at_least(const ByteSource& source, size_t least_bytes);

// Decompresses gzip and converts UTF-16 to UTF-8, if the first bytes show either.
ByteSource unpacked(ByteSource source);

std::string gzipped(std::string_view bytes);

}  // namespace decant
