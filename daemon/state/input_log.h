// The events since a checkpoint, as bytes, and back. docs/state.md has the format.
#pragma once

#include "daemon/runtime/runtime.h"

namespace decant {

class LogWriter final : public Recorder {
public:
    // `seal` is known only to the state folder, so no text in a reading can pass for a record.
    LogWriter(std::string seal, std::function<void()> on_full) : seal_(std::move(seal)), on_full_(std::move(on_full)) {}

    void readings(std::string_view stream, const Batch& batch, Time wall) override;
    void bad_line(std::string_view stream, const Problem& problem, std::string_view raw, Time wall) override;
    void passing_on(std::string_view sink, const Unmatched& messages, Time wall) override;
    void notes(const SourceOffsets& changes, Time wall) override;
    void together(const std::function<void()>& action, Time wall) override;
    void tick(Time wall, bool input_waiting) override;
    void creation(const Definition& definition, Time wall) override;
    void drop(std::string_view name, Time wall) override;
    void flush(std::string_view stream, Time wall) override;
    void swap_of(std::string_view query, const std::vector<double>& parameters, Time wall) override;

    // Whole records.
    std::string take() { return std::exchange(records_, {}); }
    void forget_ticks() { ticks_.clear(); }

private:
    template <class... Parts>
    void add(uint8_t kind, std::string_view name, Time wall, Parts&... parts);

    std::string seal_;
    std::function<void()> on_full_;
    std::string records_;
    bool is_gathering_ = false;
    // The last of each kind. They wait for another event, so that an idle daemon writes nothing.
    std::vector<std::tuple<Time, bool>> ticks_;
    Batch rows_;
    std::string keys_;              // Theirs, end to end.
    std::vector<SensorId> places_;  // In the record's list of keys, by id.
};

struct LogTally {
    uint64_t records = 0;
    uint64_t damaged = 0;  // Stretches that could not be used, apart from a torn end.
};

// `wall` is what the runtime takes for the time of day.
LogTally replay_log(std::string_view log, const std::string& seal, Runtime& runtime, Time& wall);

}  // namespace decant
