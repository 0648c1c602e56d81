// A file of the state folder: a snapshot whose body starts with the version of its own format.
#pragma once

#include <fmt/format.h>

#include "daemon/runtime/saved.h"

namespace decant {

struct Versioned {
    const char* name;
    uint32_t version;

    template <class Content>
    std::string encode(Content& content) const {
        uint32_t written = version;
        return snapshot_of(name, written, content);
    }

    template <class Content>
    Result<Content> decode(std::string_view bytes) const {
        DECANT_LET(archive, Archive::open(bytes, name));
        uint32_t found = 0;
        archive(found);
        if (found != version)
            return Error{"later_version",
                         fmt::format("it has version {}, and this Decant reads version {}", found, version)};
        Content content;
        archive(content);
        DECANT_TRY(archive.finish());
        return content;
    }
};

}  // namespace decant
