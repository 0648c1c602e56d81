#include "daemon/runtime/narrow_streams.h"

#include <algorithm>

#include "daemon/runtime/dataflow.h"
#include "engine/base/text.h"
#include "engine/state/frame.h"

namespace decant {
namespace {

bool has_pipeline(const StoredFrame& frame, uint32_t fingerprint) {
    return (frame.name == "pipeline" && frame.fingerprint == fingerprint) ||
           std::ranges::any_of(frame.frames, [&](const StoredFrame& part) { return has_pipeline(part, fingerprint); });
}

}  // namespace

StreamSpecs narrow_streams() {
    return {bind_built_in_stream(
                "CREATE STREAM sys.rejects (stream KEY, reason KEY, query TEXT, detail TEXT, raw TEXT) LATENESS 0;"),
            bind_built_in_stream("CREATE STREAM sys.tuning (query KEY, parameter KEY, old TEXT, new TEXT, value REAL, "
                                 "cause TEXT, detail TEXT) LATENESS 0;")};
}

StreamSpecs narrow_streams_read_by(const std::string& statement, std::string_view snapshot) try {
    constexpr size_t header_size = 16;
    const std::string text = lower(statement);
    if (snapshot.size() < header_size || text.find(built_in_prefix) == std::string::npos) return {};
    StoredFrame root{"pipeline"};
    root.decode(snapshot.substr(header_size));
    StreamSpecs read = narrow_streams();
    std::erase_if(read, [&](const auto& stream) {
        return text.find(stream->name) == std::string::npos || !has_pipeline(root, stream->schema.fingerprint());
    });
    return read;
} catch (const protozero::exception&) {
    return {};
}

}  // namespace decant
