// The entry of a stream. It admits decoded readings, keeps the stream's clock, and turns the two into one flow of
// events. It reads no clock itself: the wall time is an argument, and is ignored under REPLAY.
#pragma once

#include "engine/clock/jump_hold.h"
#include "engine/clock/stream_clock.h"
#include "engine/data/reject.h"
#include "engine/data/stream_spec.h"
#include "engine/exec/flow.h"

namespace decant {

class WatermarkGate {
public:
    // `spec`, `output` and `rejects` must outlive the gate.
    WatermarkGate(const StreamSpec& spec, Receiver& output, RowRejects& rejects);

    void push(const Batch& readings, Time wall);
    // The wall clock has moved on. While input is waiting to be read, the feed does not count as silent.
    void tick(Time wall, bool input_waiting);
    // Like `tick`, but also under REPLAY, for a host that knows that time has passed.
    void follow_wall(Time wall, bool input_waiting);
    // The input has ended, or FLUSH: settles what is held, and closes every window.
    void flush(bool last = false);

    // Where time stands, for a query that starts now.
    [[nodiscard]] const Progress& progress() const { return announced_; }
    [[nodiscard]] Time clock() const { return clock_.now(); }
    [[nodiscard]] uint64_t accepted() const { return accepted_; }
    [[nodiscard]] const std::shared_ptr<KeyTable>& keys() const { return keys_.table(); }
    [[nodiscard]] size_t held() const { return hold_.size(); }
    [[nodiscard]] const Batch& held_rows() const { return hold_.rows(); }
    [[nodiscard]] size_t sensors() const { return keys_.table()->size(); }

    [[nodiscard]] std::string snapshot() { return snapshot_of(state_id(), *this); }
    // Only for a gate that has seen nothing yet.
    Status restore(std::string_view snapshot) { return restore_from(snapshot, state_id(), *this); }
    void persist(Archive& archive);
    // Only where time stands, for the gate of a stream with the same keys and other columns. Nothing may be held.
    void persist_clock(Archive& archive) {
        archive(1, keys_, 2, clock_, 4, announced_, 5, flushed_at_, 6, next_sweep_);
    }

    // Says whether a reading is of use although every query has closed its time.
    std::function<bool(Time)> can_revise;

private:
    void admit(const Batch& rows);
    [[nodiscard]] bool strands_windows(Time time) const;
    [[nodiscard]] bool is_decades_behind(Time time) const;
    [[nodiscard]] bool is_from_unset_clock(SensorId sensor) const;
    void reject_late(const Batch& rows, size_t row);
    void reject_unset(const Batch& rows, size_t row);
    void pass(const Batch& rows, size_t begin, size_t end);
    void hold(const Batch& rows, size_t row);
    void release(SensorId sensor);
    void hear_within_reach(SensorId sensor, Time time);
    void settle(JumpHold::Verdict verdict);
    void reject_jumps(const Batch& rows);

    [[nodiscard]] Time watermark() const;
    void ask_readers();
    [[nodiscard]] bool must_announce_before(Time time) const;
    void announce(Time watermark, bool flush = false, bool last = false);
    void announce_step_back(Time from);
    void finish_event();
    [[nodiscard]] FrameId state_id() const { return {"gate", 1, spec_.schema.fingerprint()}; }

    const StreamSpec& spec_;
    Receiver& output_;
    RowRejects& rejects_;
    Duration sweep_every_;

    KeyMapper keys_;
    StreamClock clock_;
    JumpHold hold_;
    Progress announced_;
    Time flushed_at_ = min_time;
    Time next_sweep_ = min_time;
    uint64_t accepted_ = 0;
    bool has_rejected_unset_ = false;

    Time usable_from_ = min_time;
    Time next_stop_ = min_time;
    bool keys_need_sweep_ = false;
    Batch mapped_;
    Batch part_;
};

}  // namespace decant
