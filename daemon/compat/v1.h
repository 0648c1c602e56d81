// Converts what release 0.1.0 stored, which is encoding 1. Nothing else knows that layout.
//
// Frozen: it writes each frame as its version 1, with the tags that it had then. Later fields and versions are for the
// readers to handle, as for any older snapshot, so a change to an operator needs no change here.
#pragma once

#include <optional>

#include "engine/state/archive.h"

namespace decant {
namespace v1 {

// The snapshot in today's encoding; nothing unless it is a whole one of encoding 1 and of this name. A name that is no
// kind of file is taken for the seal of a log.
std::optional<std::string> convert(std::string_view snapshot, std::string_view name);

}  // namespace v1

// Like `restore_from`, for a snapshot that users have stored, and that any release may have written.
Status restore_stored(std::string_view snapshot, const FrameId& id, auto&&... fields) {
    const std::optional<std::string> converted = v1::convert(snapshot, id.name);
    return restore_from(converted ? *converted : snapshot, id, fields...);
}

}  // namespace decant
