#include "daemon/runtime/narrow_rejects.h"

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

std::shared_ptr<const StreamSpec> narrow_rejects_spec() {
    return bind_built_in_stream(
        "CREATE STREAM sys.rejects (stream KEY, reason KEY, query TEXT, detail TEXT, raw TEXT) LATENESS 0;");
}

bool reads_narrow_rejects(const std::string& statement, std::string_view snapshot) try {
    constexpr size_t header_size = 16;
    if (snapshot.size() < header_size || lower(statement).find(rejects_stream) == std::string::npos) return false;
    StoredFrame root{"pipeline"};
    root.decode(snapshot.substr(header_size));
    return has_pipeline(root, narrow_rejects_spec()->schema.fingerprint());
} catch (const protozero::exception&) {
    return false;
}

}  // namespace decant
