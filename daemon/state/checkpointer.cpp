#include "daemon/state/checkpointer.h"

#include "daemon/io/state_files.h"

namespace decant {

using namespace std::chrono_literals;

void Checkpointer::hand_over_log() {
    std::string records = log_.take();
    unsynced_bytes_ += records.size();
    logged_bytes_ += records.size();
    journal_.append(std::move(records));
}

void Checkpointer::pass_logged_rows() {
    if (rows_await_log_) return;
    bool have_to_wait = false;
    for (const auto& [name, sink] : sinks_.all()) have_to_wait = sink->pass_logged_rows() || have_to_wait;
    rows_await_log_ = have_to_wait;
    if (have_to_wait) journal_.afterwards([this](const Status& /*written*/) { rows_await_log_ = false; });
}

void Checkpointer::tick() {
    hand_over_log();
    pass_logged_rows();
    if (Clock::now() - synced_at_ < 400ms && logged_bytes_ < limits::log_bytes) return;
    // A sink's file that is much newer than the log is taken to hold rows that the log has missed.
    if (const uint64_t delivered = rows_delivered();
        std::exchange(delivered_, delivered) != delivered && unsynced_bytes_ == 0)
        log_.touch();
    start_sync();
    if (is_checkpoint_due()) start_checkpoint();
}

bool Checkpointer::is_checkpoint_due() const {
    if (journal_.is_making_checkpoint()) return false;
    const Clock::duration age = Clock::now() - checkpoint_at_;
    if (!journal_.status()) return age > std::max<Clock::duration>(1s, 1us * checkpoint_bytes_);
    // A large state is written less often, to spare the disk.
    const size_t most_logged = std::max(limits::log_bytes, checkpoint_bytes_);
    const auto period = std::max<Clock::duration>(60s, 10us * checkpoint_bytes_);
    if (logged_bytes_ >= 2 * most_logged) return true;
    // Only a checkpoint frees the logs, so it must come while there is room for it.
    if (logged_bytes_ > checkpoint_bytes_ && journal_.room() < logged_bytes_ + (2 * checkpoint_bytes_)) return true;
    // A checkpoint would have to wait for a fit that is under way.
    for (const auto& [name, model] : runtime_.dataflow.catalog().models)
        if (timeline_of(*model).waiting() > 0) return false;
    if (logged_bytes_ >= most_logged) return true;
    if (age > period && (logged_bytes_ > 0 || holds_spool_files_)) return true;
    return std::ranges::any_of(sinks_.all(), [](const auto& sink) { return sink.second->has_moved(); });
}

uint64_t Checkpointer::rows_delivered() const {
    uint64_t rows = 0;
    for (const auto& [name, sink] : sinks_.all()) rows += sink->counts().written;
    return rows;
}

std::function<void()> Checkpointer::synced_counts_setter() {
    Counts counts;
    for (const auto& [name, stream] : runtime_.dataflow.streams()) counts[stream->spec()] = stream->received();
    return [this, counts = std::move(counts)] {
        const std::scoped_lock lock(mutex_);
        synced_ = counts;
    };
}

void Checkpointer::start_sync() {
    hand_over_log();
    synced_at_ = Clock::now();
    if (std::exchange(unsynced_bytes_, 0) > 0) journal_.sync(synced_counts_setter());
}

void Checkpointer::when_synced(std::function<void(const Status&)> then) {
    start_sync();
    journal_.afterwards(std::move(then));
}

void Checkpointer::fail(const Error& error) {
    start_sync();
    journal_.fail(error);
    std::ignore = journal_.wait();
}

Status Checkpointer::sync() {
    start_sync();
    return journal_.wait();
}

void Checkpointer::start_checkpoint() {
    runtime_.dataflow.publish_events();
    hand_over_log();
    log_.forget_ticks();
    const auto saved = std::make_shared<Checkpoint>(Checkpoint{seal_, runtime_.save()});
    const bool needs_room = !journal_.status();
    const Status repaired = needs_room ? repair_() : Ok{};
    // If the history's blocks do not reach the disk, the next start finds that they are missing.
    std::vector<std::function<Status()>> securing{[path = folder_ / history_log_name]() -> Status {
        std::ignore = Descriptor(path, O_RDONLY | O_NONBLOCK).sync();
        return Ok{};
    }};
    std::vector<std::function<void()>> tidying{synced_counts_setter()};
    holds_spool_files_ = false;
    for (const auto& [name, sink] : sinks_.all()) {
        SavedSink& its = saved->sinks[name] = sink->save();
        holds_spool_files_ = holds_spool_files_ || sink->files().has_any_before(its.first_number());
        securing.emplace_back([&its, files = sink->files(), path = sink->config().file]() -> Status {
            its.mark.secure(path);
            for (const Chunk& chunk : its.waiting)
                if (chunk.is_on_disk) DECANT_TRY(files.sync(chunk));
            return Ok{};
        });
        // Chunks that have been delivered stay for as long as a checkpoint has them waiting.
        const uint64_t needed = std::exchange(first_chunks_[name], its.first_number());
        if (needs_room) sink->files().remove_before(its.first_number());
        tidying.emplace_back([files = sink->files(), needed] { files.remove_before(needed); });
    }
    checkpoint_bytes_ = Archive::measure(*saved);
    checkpoint_at_ = Clock::now();
    logged_bytes_ = unsynced_bytes_ = 0;
    const auto make = [this, saved, securing, needs_room, repaired]() -> Result<std::string> {
        // A fault that has come since must not be cleared before the folder is repaired.
        DECANT_TRY(needs_room ? repaired : journal_.status());
        for (const auto& secure : securing) DECANT_TRY(secure());
        return snapshot_of(Checkpoint::id, *saved);
    };
    journal_.start_checkpoint(checkpoint_bytes_, make, [tidying] {
        for (const auto& tidy : tidying) tidy();
    });
}

Status Checkpointer::checkpoint() {
    start_checkpoint();
    return journal_.wait();
}

Json Checkpointer::report() const {
    Json report{{"synced", Json::object()}};
    if (const Status status = journal_.status(); !status) report["fault"] = status.error().text();
    const std::scoped_lock lock(mutex_);
    for (const auto& [name, stream] : runtime_.dataflow.streams())
        report["synced"][name] = synced_.contains(stream->spec()) ? synced_.at(stream->spec()) : 0;
    return report;
}

}  // namespace decant
