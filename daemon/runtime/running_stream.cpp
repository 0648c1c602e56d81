#include "daemon/runtime/running_stream.h"

namespace decant {

RunningStream::RunningStream(const std::shared_ptr<const StreamSpec>& spec, const WallClock& wall, EventQueue* rejects,
                             bool keeps_recent_rows)
    : builder(spec),
      reject_counts(spec->name, "", rejects),
      readers(keeps_recent_rows),
      health(*spec, readers, reject_counts),
      gate(*spec, health, reject_counts),
      publisher(plain_plan(*spec), wall) {
    health.follow(gate.keys());
}

void RunningStream::subscribe(const std::shared_ptr<Subscriber>& subscriber, const EncodeOptions& options) {
    publisher.add(subscriber, options);
    if (tail_) return;
    tail_ = std::move(*Pipeline::instantiate(plain_plan(*spec()), {}, {}, publisher, tail_reject_counts_));
    readers.set_observer(tail_.get());
}

void RunningStream::save(SavedObject& saved) {
    saved.snapshot = gate.snapshot();
    saved.surroundings = snapshot_of({"stream"}, 1, reject_counts, 2, readers, 3, health);
}

Status RunningStream::restore(const SavedObject& saved) {
    DECANT_TRY(gate.restore(saved.snapshot));
    return restore_from(saved.surroundings, {"stream"}, 1, reject_counts, 2, readers, 3, health);
}

void RunningStream::drop_idle_tail() {
    if (!tail_ || publisher.subscribers() > 0) return;
    readers.set_observer(nullptr);
    tail_.reset();
    tail_reject_counts_ = {"", "", nullptr};
}

}  // namespace decant
