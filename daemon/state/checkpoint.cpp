#include "daemon/state/checkpoint.h"

#include "daemon/runtime/versioned.h"

namespace decant {
namespace {

constexpr Versioned checkpoint_format{"checkpoint", 1};

}  // namespace

Result<Checkpoint> Checkpoint::decode(std::string_view bytes) {
    return checkpoint_format.decode<Checkpoint>(bytes);
}

std::string Checkpoint::encode() {
    return checkpoint_format.encode(*this);
}

}  // namespace decant
