#include "daemon/runtime/running_stream.h"

#include "daemon/runtime/dataflow.h"
#include "daemon/runtime/narrow_streams.h"

namespace decant {

RunningStream::RunningStream(const std::shared_ptr<const StreamSpec>& spec, const WallClock& wall, EventQueue* rejects,
                             bool keeps_recent_rows, size_t last_readings)
    : builder(spec),
      reject_counts(spec->name, "", rejects),
      readers(keeps_recent_rows),
      health(*spec, readers, reject_counts),
      repeats(*spec),
      gate(*spec, accepted_, refused_),
      publisher(plain_plan(*spec), wall),
      checks_repeats_(last_readings > 0),
      last_readings_(spec->schema, last_readings),
      admitted_(spec->schema, nullptr) {
    health.follow(gate);
}

const Batch& RunningStream::judge(const Batch& readings, bool is_judged) {
    if (!checks_repeats_) return readings;
    const Time clock = gate.clock();
    if (!refused_.were_ahead.empty() && gate.held() == 0)
        for (const std::string& key : std::exchange(refused_.were_ahead, {})) {
            const Time last = health.last_reading_of(key);
            repeats.retract(key, last == min_time ? clock : last);
        }
    repeats.shrink_to(gate.sensors(), clock == min_time ? max_time : clock + spec()->timing.max_ahead);
    KeptRows* kept = recorder != nullptr ? static_cast<KeptRows*>(recorder) : &last_readings_;
    return repeats.judge(readings, is_judged ? nullptr : kept, gate.held_rows());
}

void RunningStream::admit(const Batch& judged, Time wall) {
    if (judged.deliveries.uniform() && (judged.deliveries[0] & delivery::repeat) == 0 && judged.revisions.is_all(0))
        [[likely]]
        return gate.push(judged, wall);
    const auto again = [] { return "an earlier delivery has brought this reading; KEEP REPEATS would count both"; };
    const auto revises = [] { return "it revises an earlier row, and this stream keeps no history"; };
    std::vector<uint32_t> taken;
    for (uint32_t row = 0; row < judged.size(); ++row) {
        if ((judged.deliveries[row] & delivery::repeat) != 0)
            reject_counts.reject(Reason::repeat, again, spec()->schema, judged, row);
        else if (judged.revisions[row] != 0 && recorder == nullptr)
            reject_counts.reject(Reason::late, revises, spec()->schema, judged, row);
        else
            taken.push_back(row);
    }
    if (taken.size() == judged.size()) return gate.push(judged, wall);
    admitted_.clear();
    admitted_.keys = judged.keys;
    admitted_.append(judged, taken);
    if (!taken.empty()) gate.push(admitted_, wall);
}

void RunningStream::Refused::reject(Reason reason, const std::function<std::string()>& detail, const Schema& schema,
                                    const Batch& batch, size_t row) {
    if (reason == Reason::ahead && were_ahead.size() < limits::batch_rows)
        were_ahead.emplace(batch.keys->key(batch.sensors[row]));
    counts_.reject(reason, detail, schema, batch, row);
}

void RunningStream::Accepted::push(const Batch& batch) {
    if (!batch.deliveries.uniform() || (batch.deliveries[0] & delivery::conflict) != 0) [[unlikely]]
        for (size_t row = 0; row < batch.size(); ++row)
            if ((batch.deliveries[row] & delivery::conflict) != 0) ++stream_.conflicting_;
    if (stream_.recorder != nullptr) return stream_.recorder->push(batch);
    if (stream_.checks_repeats_ && stream_.repeats.is_on()) stream_.last_readings_.add(batch);
    stream_.health.push(batch);
}

void RunningStream::Accepted::advance(const Progress& progress) {
    return stream_.recorder != nullptr ? stream_.recorder->advance(progress) : stream_.health.advance(progress);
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
    saved.surroundings = snapshot_of({"stream"}, 1, reject_counts, 2, readers, 3, health, 4, units, 5, repeats, 6,
                                     last_readings_, 7, conflicting_);
}

Status RunningStream::restore(const SavedObject& saved) {
    Status restored = gate.restore(saved.snapshot);
    if (!restored && restored.error().code != "later_version")
        for (const auto& narrow : narrow_streams())
            if (narrow->name == spec()->name)
                restored = restore_from(saved.snapshot, {"gate", 1, narrow->schema.fingerprint()}, gate);
    DECANT_TRY(restored);
    ColumnUnits::ByField units;
    DECANT_TRY(restore_from(saved.surroundings, {"stream"}, 1, reject_counts, 2, readers, 3, health, 4, units, 5,
                            repeats, 6, last_readings_, 7, conflicting_));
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
