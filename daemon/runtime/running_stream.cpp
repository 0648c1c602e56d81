#include "daemon/runtime/running_stream.h"

#include "daemon/runtime/dataflow.h"
#include "daemon/runtime/narrow_rejects.h"

namespace decant {

RunningStream::RunningStream(const std::shared_ptr<const StreamSpec>& spec, const WallClock& wall, EventQueue* rejects,
                             bool keeps_recent_rows)
    : builder(spec),
      reject_counts(spec->name, "", rejects),
      readers(keeps_recent_rows),
      health(*spec, readers, reject_counts),
      gate_rejects(reject_counts, readers),
      gate(*spec, health, gate_rejects),
      publisher(plain_plan(*spec), wall) {
    health.follow(gate);
}

void RunningStream::subscribe(const std::shared_ptr<Subscriber>& subscriber, const EncodeOptions& options) {
    publisher.add(subscriber, options);
    if (tail_) return;
    tail_ = std::move(*Pipeline::instantiate(plain_plan(*spec()), {}, {}, publisher, tail_reject_counts_));
    readers.set_observer(tail_.get());
}

void RunningStream::save(SavedObject& saved) {
    saved.snapshot = gate.snapshot();
    ColumnUnits::ByField units = spec()->units->all();
    saved.surroundings = snapshot_of({"stream"}, 1, reject_counts, 2, readers, 3, health, 4, units);
}

Status RunningStream::restore(const SavedObject& saved) {
    Status restored = gate.restore(saved.snapshot);
    if (!restored && restored.error().code != "later_version" && spec()->name == rejects_stream)
        restored = restore_from(saved.snapshot, {"gate", 1, narrow_rejects_spec()->schema.fingerprint()}, gate);
    DECANT_TRY(restored);
    ColumnUnits::ByField units;
    DECANT_TRY(restore_from(saved.surroundings, {"stream"}, 1, reject_counts, 2, readers, 3, health, 4, units));
    spec()->units->restore(units);
    return Ok{};
}

void RunningStream::drop_idle_tail() {
    if (!tail_ || publisher.subscribers() > 0) return;
    readers.set_observer(nullptr);
    tail_.reset();
    tail_reject_counts_ = {"", "", nullptr};
}

}  // namespace decant
