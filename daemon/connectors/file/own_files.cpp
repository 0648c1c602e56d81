#include "daemon/connectors/file/own_files.h"

#include <algorithm>
#include <fmt/format.h>
#include <sys/stat.h>

#include "daemon/io/state_files.h"
#include "engine/formats/format.h"

namespace decant {
namespace {

constexpr std::string_view written_prefix = "written ";

std::filesystem::path without_links(const std::filesystem::path& path) {
    std::error_code ignored;
    return std::filesystem::weakly_canonical(path, ignored);
}

// As clean.csv.1 or clean.csv-20240301.gz, beside clean.csv.
bool is_rotated_from(const std::filesystem::path& original, const std::filesystem::path& path) {
    const std::string& whole = original.native();
    return original.has_extension() && path.parent_path() == original.parent_path() &&
           path.native().size() > whole.size() && path.native().starts_with(whole) &&
           std::string_view(".-_~").find(path.native()[whole.size()]) != std::string_view::npos;
}

// The state folder may hold a user's files too. The daemon's own have known names, no extension, or one of these.
bool is_state_file(const std::filesystem::path& state, const std::filesystem::path& path) {
    // A pattern may also reach into the default folder of a daemon whose config is beside this one's.
    if ((path.parent_path() == state || path.parent_path().extension() == state_folder_ending) &&
        is_state_file_name(path.filename().string()))
        return true;
    const std::filesystem::path extension = path.extension();
    return path.parent_path() == state && (extension.empty() || extension == ".previous" || extension == ".part");
}

}  // namespace

void OwnFiles::recall() {
    const SourceOffsets& offsets = host_.dataflow.offsets();
    for (auto entry = offsets.lower_bound(std::string(written_prefix));
         entry != offsets.end() && entry->first.starts_with(written_prefix); ++entry)
        if (FileStart start; restore_from(entry->second, {"file_start"}, start)) starts_[start] = entry->first;
}

void OwnFiles::note_starts() {
    for (const auto& [name, sink] : host_.sinks.all()) {
        const SinkConfig& config = sink->config();
        if (config.file.empty()) continue;
        for (const FileStart& start : sink->file_starts()) starts_.try_emplace(start);
        if (const auto start = FileStart::of_file(config.file, format_spec(config.encode.format).has_header))
            starts_.try_emplace(*start);
    }
}

void OwnFiles::refresh(const WatchSpec& watch, SourceOffsets& changes) {
    state_ = watch.state.empty() ? watch.state : without_links(watch.state / "lock").parent_path();
    pattern_ = watch.pattern;
    being_written_.clear();
    sink_files_.clear();
    struct stat status{};
    for (const int log : {STDOUT_FILENO, STDERR_FILENO})
        if (fstat(log, &status) == 0) being_written_.emplace(status.st_dev, status.st_ino);
    for (const auto& [name, sink] : host_.sinks.all()) {
        const std::filesystem::path& file = sink->config().file;
        if (file.empty()) continue;
        if (is_chained(watch, name)) continue;
        if (stat(file.c_str(), &status) == 0) being_written_.emplace(status.st_dev, status.st_ino);
        sink_files_.insert(sink_files_.end(),
                           {without_links(file), without_links(file.parent_path()) / file.filename()});
    }

    note_starts();
    for (auto& [start, key] : starts_) {
        if (!key.empty()) continue;
        const std::string stored = snapshot_of({"file_start"}, FileStart(start));
        key = fmt::format("{}{:020} {:08x}", written_prefix, host_.dataflow.arrival(), crc_of(stored));
        changes[key] = stored;
    }
    while (starts_.size() > limits::watched_files) {
        const auto oldest = std::ranges::min_element(starts_, {}, &decltype(starts_)::value_type::second);
        changes[oldest->second].clear();
        starts_.erase(oldest);
    }
}

// A watch that names a sink's file in full is meant to read it. It may, while its readings cannot come round again.
bool OwnFiles::is_chained(const WatchSpec& watch, const std::string& sink) const {
    if (!same_name(watch.named_sink, sink) || watch.decode.stream.empty()) return false;
    const auto is_watched = [&](const std::string& name) { return watch.watched_sinks.contains(name); };
    const Catalog& catalog = host_.dataflow.catalog();
    return !is_watched(watch.decode.selection.unmatched) &&
           std::ranges::none_of(catalog.queries, [&](const auto& named) {
               if (std::ranges::none_of(named.second->sinks, is_watched)) return false;
               const ByName<size_t> upstream = catalog.upstream_of(*named.second);
               return std::ranges::any_of(upstream, [&](const auto& source) {
                   return same_name(source.first, watch.decode.stream) || is_built_in(source.first);
               });
           });
}

bool OwnFiles::includes(const std::filesystem::path& path, Identity identity, bool has_been_input) const {
    if (is_being_written(identity)) return true;
    const std::filesystem::path real = without_links(path);
    if (is_state_file(state_, real) ||
        std::ranges::any_of(sink_files_, [&](const auto& file) { return file == real || is_rotated_from(file, real); }))
        return true;
    if (path == pattern_) return false;  // What a sink once wrote may be asked for by its full name.
    // Rows may leave as they came, so the same first row alone does not make a copy.
    const std::string name = real.filename();
    std::string head;
    return std::ranges::any_of(starts_, [&](const auto& known) {
        const FileStart& start = known.first;
        const bool is_named_after_it =
            name.find(std::filesystem::path(start.path).stem().native()) != std::string::npos;
        if (start.inode != identity.second && (has_been_input || !is_named_after_it)) return false;
        if (head.empty()) head = Descriptor(path, O_RDONLY | O_NONBLOCK).read_at(0, FileStart::most_bytes);
        return start.begins(head);
    });
}

}  // namespace decant
