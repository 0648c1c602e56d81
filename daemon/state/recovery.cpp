#include "daemon/state/recovery.h"

#include <random>
#include <ranges>
#include <spdlog/spdlog.h>

#include "daemon/compat/v1.h"
#include "daemon/io/files.h"
#include "daemon/state/checkpoint.h"
#include "daemon/state/input_log.h"
#include "daemon/state/journal.h"

namespace decant {
namespace {

Error unusable(const std::filesystem::path& path, const Error& why) {
    return {"bad_state", fmt::format("{} cannot be used: {}", path.string(), why.message)};
}

Result<Checkpoint> read_checkpoint(const std::filesystem::path& path) {
    DECANT_LET(bytes, read_raw_file(path));
    Checkpoint checkpoint;
    DECANT_TRY(restore_stored(bytes, Checkpoint::id, checkpoint));
    return checkpoint;
}

// Has the file gone on after the state folder could no longer be written, or is the folder from a backup?
bool outruns_logs(const std::filesystem::path& file, const std::filesystem::path& folder) {
    std::error_code ignored;
    auto logged = std::filesystem::file_time_type::min();
    for (const std::string_view prefix : {checkpoint_prefix, log_prefix})
        for (const auto& [number, path] : numbered_files(folder, prefix))
            if (std::filesystem::file_size(path, ignored) > 0)
                logged = std::max(logged, std::filesystem::last_write_time(path, ignored));
    return FileMark::end_of(file).inode != 0 &&
           std::filesystem::last_write_time(file, ignored) > logged + std::chrono::seconds(10);
}

void restore_sink(SpooledSink& sink, const SavedSink& saved, bool is_newest, const std::filesystem::path& folder) {
    const std::filesystem::path& file = sink.config().file;
    Status cut = Ok{};
    if (!saved.is_closed || !is_newest)
        cut = outruns_logs(file, folder) ? Error{"bad_state", "it has rows that the log has missed"}
                                         : saved.mark.cut_back(file, sink.files().copy_path());
    if (!cut) spdlog::warn("some rows may be written to {} again: {}", sink.config().place(), cut.error().text());
    sink.restore(saved);
}

void restore_sinks(const Checkpoint& checkpoint, bool is_newest, const std::filesystem::path& folder, Runtime& runtime,
                   const Sinks& sinks) {
    ByName<Sink> all = sinks.for_runtime();
    for (const auto& [name, saved] : checkpoint.sinks) {
        if (sinks.all().contains(name)) {
            restore_sink(*sinks.all().at(name), saved, is_newest, folder);
            continue;
        }
        // The queries of a sink that has gone run until the present definitions are applied.
        all[name] = {{}, std::make_shared<NoSink>()};
        uint64_t rows = 0;
        for (const Chunk& chunk : saved.waiting) rows += chunk.rows;
        if (rows > 0) spdlog::error("{} rows waited for the sink {}, which is gone", rows, name);
        SpoolFiles(folder, name).remove_before(UINT64_MAX);
    }
    runtime.subscriptions.set_sinks(all);
}

Status replay_logs(const std::filesystem::path& folder, const Recovered& from, Runtime& runtime, const Sinks& sinks,
                   Time& wall) {
    runtime.dataflow.set_recovering(true);
    for (const auto& [number, path] : numbered_files(folder, log_prefix)) {
        if (number < from.checkpoint) continue;
        const Result<std::string> log = read_raw_file(path);
        if (!log) spdlog::warn("{}; its readings are lost", log.error().text());
        if (!log || log->empty()) continue;
        sinks.start();
        const Result<LogTally> replayed = replay_log(*log, from.seal, runtime, wall);
        if (!replayed) return unusable(path, replayed.error());
        spdlog::info("replayed {} records of {}", replayed->records, path.string());
        if (replayed->damaged > 0)
            spdlog::warn("{} is damaged in {} places, whose readings are lost", path.string(), replayed->damaged);
    }
    wall = min_time;
    runtime.dataflow.set_recovering(false);
    return Ok{};
}

}  // namespace

Result<Recovered> recover_from(const std::filesystem::path& folder, Runtime& runtime, const Sinks& sinks, Time& wall) {
    const auto checkpoints = numbered_files(folder, checkpoint_prefix);
    for (const auto& [number, path] : std::views::reverse(checkpoints)) {
        const Result<Checkpoint> checkpoint = read_checkpoint(path);
        if (!checkpoint) {
            // To go on without it would overwrite what a later version has stored.
            if (checkpoint.error().code == "later_version") return unusable(path, checkpoint.error());
            spdlog::warn("{}; {}", unusable(path, checkpoint.error()).message,
                         number == checkpoints.begin()->first ? "open windows and spools are lost"
                                                              : "the one before it is used");
            continue;
        }
        restore_sinks(*checkpoint, number == checkpoints.rbegin()->first, folder, runtime, sinks);
        const auto faults = runtime.restore(checkpoint->runtime);
        if (!faults) return faults.error().code == "cannot_open" ? faults.error() : unusable(path, faults.error());
        for (const std::string& fault : *faults) spdlog::warn("starting afresh with {}", fault);
        const Recovered recovered{number, checkpoint->seal};
        DECANT_TRY(replay_logs(folder, recovered, runtime, sinks, wall));
        // The time for which the daemon was down is no silence of the feed.
        runtime.dataflow.tick(true);
        return recovered;
    }
    return Recovered{0, fmt::format("{:08x}{:08x}", std::random_device()(), std::random_device()())};
}

}  // namespace decant
