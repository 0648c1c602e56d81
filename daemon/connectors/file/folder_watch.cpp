#include "daemon/connectors/file/folder_watch.h"

#include <glob.h>
#include <queue>
#include <ranges>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include "daemon/connectors/file/pattern.h"

namespace decant {
namespace {

// A logger may go on writing to a file for a while after it has been moved away.
constexpr std::chrono::seconds quiet_before_closing{60};

constexpr size_t number_digits = 18;
constexpr int64_t bytes_per_turn = 262'144;
// Those beyond `limits::watched_files` hold no descriptor.
constexpr size_t most_files_read_together = 10'000;

// Rotation adds to a name.
bool is_named_after(const Bookmark& mark, const std::string& path) {
    return std::filesystem::path(path).filename().string().starts_with(
        std::filesystem::path(mark.path).stem().string());
}

Descriptor open_to_read(const std::string& path) {
    return {path, O_RDONLY | O_NONBLOCK};
}

Time modified_at(const struct stat& status) {
    return (std::clamp<Time>(status.st_mtim.tv_sec, 0, latest_time / second) * second) + status.st_mtim.tv_nsec;
}

// Or its last change, where the file system does not tell.
Time born_at(const Descriptor& file, Time modified) {
    struct statx status{};
    if (statx(file.number(), "", AT_EMPTY_PATH, STATX_BTIME, &status) != 0 || (status.stx_mask & STATX_BTIME) == 0)
        return modified;
    return (std::clamp<Time>(status.stx_btime.tv_sec, 0, latest_time / second) * second) + status.stx_btime.tv_nsec;
}

}  // namespace

std::optional<FolderWatch::Found> FolderWatch::Found::at(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
    return Found{path, {status.st_dev, status.st_ino}, static_cast<uint64_t>(status.st_size), modified_at(status)};
}

FolderWatch::Found FolderWatch::Found::of(const Descriptor& file) {
    struct stat status{};
    fstat(file.number(), &status);
    return {"", {status.st_dev, status.st_ino}, static_cast<uint64_t>(status.st_size), modified_at(status)};
}

Result<std::shared_ptr<Source>> WatchSpec::open(SourceHost& host) const {
    return {std::make_shared<FolderWatch>(*this, host)};
}

bool WatchSpec::is_like(const SourceSpec& running) const {
    const auto* other = dynamic_cast<const WatchSpec*>(&running);
    return other != nullptr && pattern == other->pattern && detects_format == other->detects_format &&
           reads_alike(decode, other->decode);
}

std::string WatchSpec::key_prefix() const {
    return fmt::format("file {} {:08x} ", lower(decode.stream), crc_of(decode.selection.where_text()));
}

std::string WatchSpec::key_suffix() const {
    std::string settings = fmt::format("{}\n{}\n{} {} {} {}\n{}\n{}", pattern, decode.stream, detects_format,
                                       static_cast<int>(decode.format), decode.precision, decode.expects_records,
                                       join(decode.columns), decode.selection.unmatched);
    for (const auto& [name, value] : decode.selection.constants) settings += fmt::format("\n{}={}", name, value);
    return fmt::format("{:08x}", crc_of(settings));
}

FolderWatch::FolderWatch(WatchSpec config, SourceHost& host)
    : config_(std::move(config)),
      dataflow_(host.dataflow),
      host_(host),
      backlogs_(host.decoders.backlogs),
      prefix_(config_.key_prefix()),
      mark_(host.dataflow, prefix_ + config_.key_suffix(), config_.decode.stream),
      own_files_(host) {}

std::string FolderWatch::new_key() {
    return fmt::format("{}{:0{}} {}", prefix_, next_number_++, number_digits, config_.key_suffix());
}

// The sinks are still those from before the reload.
void FolderWatch::update(const SourceSpec& spec) {
    const auto& wanted = dynamic_cast<const WatchSpec&>(spec);
    config_.named_sink = wanted.named_sink;
    config_.watched_sinks = wanted.watched_sinks;
    own_files_.note_starts();
}

// It also takes the bookmarks that no watch owns any more, so that a change to the config has no file read again.
void FolderWatch::start() {
    const SourceOffsets& offsets = dataflow_.offsets();
    const std::string own_suffix = config_.key_suffix();
    std::map<std::string, Bookmark> orphans;
    std::set<std::string> known_paths;
    for (auto entry = offsets.lower_bound(prefix_); entry != offsets.end() && entry->first.starts_with(prefix_);
         ++entry) {
        const std::string& key = entry->first;
        next_number_ = static_cast<uint64_t>(
                           parse_integer(key.substr(prefix_.size(), number_digits), Comma::decimal).value_or(0)) +
                       1;
        const std::string suffix = key.substr(key.rfind(' ') + 1);
        const std::optional<Bookmark> stored = Bookmark::parse(entry->second);
        const std::optional<Bookmark> bookmark = stored ? relocated(*stored) : std::nullopt;
        if (!bookmark || config_.siblings.contains(suffix)) continue;
        (suffix == own_suffix ? closed_ : orphans)[key] = *bookmark;
        if (suffix == own_suffix) known_paths.insert(bookmark->path);
    }
    for (const auto& [key, bookmark] : orphans) {
        const std::string& path = bookmark.path;
        if (known_paths.contains(path)) continue;
        // Watches that read the same file each go on from a copy.
        const bool is_shared = std::ranges::any_of(
            config_.siblings, [&](const auto& sibling) { return fits_pattern(sibling.second, path); });
        const std::string own_key = is_shared ? new_key() : key;
        closed_[own_key] = bookmark;
        if (is_shared) changes_[own_key] = bookmark.text();
    }
    own_files_.recall();
    scanned_at_ = mark_.time();
    scan();
}

// Nothing if its file does not fit the pattern, even if it has moved with the config's folder.
std::optional<Bookmark> FolderWatch::relocated(Bookmark bookmark) const {
    if (fits_pattern(config_.pattern, bookmark.path)) return bookmark;
    if (bookmark.home.empty()) return std::nullopt;
    bookmark.path =
        (config_.home / std::filesystem::path(bookmark.path).lexically_relative(bookmark.home)).lexically_normal();
    bookmark.home = config_.home;
    return fits_pattern(config_.pattern, bookmark.path) ? std::optional(bookmark) : std::nullopt;
}

void FolderWatch::stop() {
    scan();
    mark_.keep_up(listened_until(), 0);
}

Time FolderWatch::listened_until() const {
    Time until = scanned_at_;
    for (const Open& open : open_)
        if (open.has_more && !open.unread.is_whole_file) until = std::min(until, open.unread.since);
    return until;
}

void FolderWatch::tick() {
    constexpr uint64_t ticks_per_scan = 4;
    if (++ticks_ % ticks_per_scan == 0) scan();
}

// A backlog takes turns with the sockets.
void FolderWatch::take_turn() {
    const bool may_read = host_.takes_readings();
    if (may_read && has_more()) read();
    is_turn_due_ = may_read && has_more();
    if (is_turn_due_)
        host_.network.post([self = weak_from_this()] {
            if (const auto watch = self.lock()) watch->take_turn();
        });
}

std::map<FolderWatch::Identity, FolderWatch::Found> FolderWatch::find_files() {
    glob_t paths{};
    // NOLINTNEXTLINE(concurrency-mt-unsafe): only with GLOB_TILDE.
    glob(glob_of(config_.pattern).c_str(), 0, nullptr, &paths);
    std::map<Identity, Found> found;
    for (const char* path : std::span(paths.gl_pathv, paths.gl_pathc))
        if (const std::optional<Found> file = Found::at(path)) found.emplace(file->identity, *file);
    globfree(&paths);
    if (found.empty()) fault_ = "no file fits " + config_.pattern;
    return found;
}

void FolderWatch::scan() {
    fault_.clear();
    // The files can wait for their stream.
    if (!config_.decode.stream.empty() && dataflow_.builder(config_.decode.stream) == nullptr) {
        for (Open& open : open_) std::tie(open.seen.modified, open.has_more) = std::pair(min_time, false);
        return set_fault("there is no stream " + quote(config_.decode.stream));
    }
    const Time now = dataflow_.arrival();
    dataflow_.transaction([&] {
        std::map<Identity, Found> found = find_files();
        own_files_.refresh(config_, changes_);
        check_open_files(found);
        check_idle_files(found);
        leave_out_own_files(found);
        make_room();
        adopt(found);
        find_successors();
        hand_over();
    });
    scanned_at_ = now;
    if (!is_turn_due_) take_turn();
    if (host_.takes_readings()) mark_.keep_up(listened_until());
}

// Leaves in `found` the files that are not open.
void FolderWatch::check_open_files(std::map<Identity, Found>& found) {
    for (Open& open : open_) {
        Found now = open.seen;
        const auto listed = found.find(now.identity);
        open.fits_pattern = listed != found.end();
        if (open.file->file().is_open())
            now = Found::of(open.file->file());
        else if (open.fits_pattern && listed->second.path == open.file->path_to_open())
            now = listed->second;
        else
            open.file->lose();
        if (now.size != open.seen.size || now.modified != open.seen.modified) {
            if (!open.has_more) open.unread = {.since = scanned_at_, .path = open.unread.path};
            open.unread.modified = now.modified;
            open.seen = now;
            open.has_more = true;
            open.grew_at = Clock::now();
        }
        const bool has_left =
            !open.fits_pattern && !open.has_more && Clock::now() - open.grew_at > quiet_before_closing;
        if (!open.file->fault().empty()) set_fault(open.file->fault());
        if (open.file->has_changed() || has_left || own_files_.is_being_written(now.identity))
            close_file(open);
        else
            found.erase(now.identity);
    }
    std::erase_if(open_, [](const Open& open) { return !open.file; });
}

void FolderWatch::leave_out_own_files(std::map<Identity, Found>& found) {
    const std::map<Identity, Found> before = std::exchange(left_out_, {});
    std::set<std::string_view> input_paths;
    if (!found.empty())
        for (const auto& [key, bookmark] : closed_) input_paths.insert(bookmark.path);
    for (const auto& [identity, file] : found) {
        const auto known = before.find(identity);
        const bool is_unchanged = known != before.end() && known->second == file;
        if (!is_unchanged && !own_files_.includes(file.path, identity, input_paths.contains(file.path))) continue;
        if (before.empty() && left_out_.empty())
            spdlog::info("watching {}: the daemon's own files are left out, such as {}", config_.pattern, file.path);
        left_out_.emplace(identity, file);
    }
    for (const auto& [identity, file] : left_out_) found.erase(identity);
    if (!left_out_.empty() && found.empty() && open_.empty() && idle_.empty())
        fault_ = "only the daemon's own files fit " + config_.pattern;
}

void FolderWatch::close_file(Open& open) {
    open.file->finish();
    int64_t budget = 0;
    gather(open, budget);
    Bookmark bookmark = open.file->bookmark();
    // Its last rows may be in a copy.
    bookmark.is_open = open.file->has_changed();
    open.file.reset();
    changes_[open.key] = bookmark.first_row.offset > 0 ? (closed_[open.key] = bookmark).text() : "";
    while (closed_.size() > limits::watched_files) changes_[closed_.extract(closed_.begin()).key()].clear();
}

// Two stations may write the very same bytes, so the surest matches go first.
void FolderWatch::adopt(std::map<Identity, Found>& found) {
    using Match = bool (*)(const Bookmark&, const Found&);
    for (const Match match : std::array<Match, 3>{
             [](const Bookmark& mark, const Found& file) { return mark.inode == file.identity.second; },
             [](const Bookmark& mark, const Found& file) { return mark.path == file.path; },
             [](const Bookmark& mark, const Found& file) { return mark.is_open && is_named_after(mark, file.path); }})
        std::erase_if(found, [&](const auto& file) {
            const Found& its = file.second;
            return resume(its, [&](const Bookmark& mark) {
                return match(mark, its) &&
                       labels_in_path(config_.pattern, mark.path) == labels_in_path(config_.pattern, its.path);
            });
        });

    awaits_rewrite_ = false;
    for (const auto& [identity, new_file] : found) {
        if (open_.size() >= most_files_read_together)
            return set_fault(fmt::format("more than {} files fit, so some wait", most_files_read_together));
        Descriptor file = open_to_read(new_file.path);
        if (!file.is_open())
            set_fault(fmt::format("cannot read {}: {}", new_file.path, errno_text()));
        else if (is_being_rewritten(new_file, file))
            awaits_rewrite_ = true;
        else
            follow(new_key(), new_file.path, std::move(file),
                   {.path = new_file.path, .header = last_header_at(new_file.path)});
    }
}

std::string FolderWatch::last_header_at(const std::string& path) const {
    for (const auto& [key, bookmark] : std::views::reverse(closed_))
        if (bookmark.path == path) return bookmark.header;
    return {};
}

// Goes on with the found file, if it holds what has been read of a file that has gone.
bool FolderWatch::resume(const Found& found, const std::function<bool(const Bookmark&)>& may_be_it) {
    Descriptor file;
    const auto is_it = [&](const Bookmark& mark) {
        if (mark.first_row.offset == 0 || mark.end.offset > found.size || !may_be_it(mark)) return false;
        if (!file.is_open()) file = open_to_read(found.path);
        return mark.first_row.is_in(file) && mark.end.is_in(file);
    };
    for (auto closed = closed_.rbegin(); closed != closed_.rend(); ++closed) {
        if (!is_it(closed->second)) continue;
        const auto taken = closed_.extract(closed->first);
        follow(taken.key(), found.path, std::move(file), taken.mapped());
        return true;
    }
    const auto replaced = std::ranges::find_if(
        open_, [&](const Open& open) { return !open.fits_pattern && is_it(open.file->bookmark()); });
    if (replaced == open_.end()) return false;
    follow(replaced->key, found.path, std::move(file), replaced->file->bookmark());
    open_.erase(replaced);
    return true;
}

// An upload may send the whole file again, over the old one.
bool FolderWatch::is_being_rewritten(const Found& found, const Descriptor& file) const {
    const Duration age = dataflow_.arrival() - found.modified;
    return std::ranges::any_of(closed_, [&](const auto& closed) {
        const Bookmark& mark = closed.second;
        if (mark.path != found.path || found.size >= mark.end.offset || age < -minute) return false;
        return found.size < mark.first_row.offset ? age < second : age < minute && mark.first_row.is_in(file);
    });
}

// A file that vanished while it was read may have more rows, under a name that does not fit the pattern.
void FolderWatch::find_successors() {
    std::set<std::filesystem::path> folders;
    for (const auto& [key, mark] : closed_)
        if (mark.is_open) folders.insert(std::filesystem::path(mark.path).parent_path());
    for (const std::filesystem::path& folder : folders) {
        std::error_code failure;
        for (std::filesystem::directory_iterator entry(folder, failure), end; !failure && entry != end;
             entry.increment(failure)) {
            const std::optional<Found> found = Found::at(entry->path());
            const auto is_it = [&](const Open& open) { return open.seen.identity == found->identity; };
            if (!found || fits_pattern(config_.pattern, found->path) || std::ranges::any_of(open_, is_it) ||
                own_files_.is_being_written(found->identity))
                continue;
            const auto names_it = [&](const Open& open) { return is_named_after(open.file->bookmark(), found->path); };
            // Another station's old file may hold the same bytes.
            resume(*found, [&](const Bookmark& mark) {
                return mark.is_open && (mark.inode == found->identity.second || is_named_after(mark, found->path) ||
                                        std::ranges::none_of(open_, names_it));
            });
        }
    }
    std::set<std::string_view> paths_in_use;
    for (const Open& open : open_) paths_in_use.insert(open.file->bookmark().path);
    for (auto closed = closed_.begin(); closed != closed_.end();) {
        auto& [key, mark] = *closed;
        // An old bookmark is dropped, or a file that repeats its old content would be taken as read.
        const bool is_outdated = paths_in_use.contains(mark.path);
        if (std::exchange(mark.is_open, false) || is_outdated) changes_[key] = is_outdated ? "" : mark.text();
        closed = is_outdated ? closed_.erase(closed) : std::next(closed);
    }
}

// At the limit, files that have been read to their end are closed until they change.
void FolderWatch::make_room() {
    const bool is_full = open_.size() >= limits::watched_files;
    std::erase_if(open_, [&](const Open& open) {
        const bool is_idle = (is_full || !open.file->file().is_open()) && open.fits_pattern && !open.has_more &&
                             idle_.size() < limits::source_offsets / 2;
        if (is_idle) idle_[open.seen.identity] = {open.key, open.seen, open.file->bookmark()};
        return is_idle;
    });
}

void FolderWatch::check_idle_files(std::map<Identity, Found>& found) {
    std::erase_if(idle_, [&](const auto& named) {
        const auto& [identity, idle] = named;
        const auto now = found.find(identity);
        const bool is_unchanged =
            now != found.end() && now->second.size == idle.seen.size && now->second.modified == idle.seen.modified;
        if (is_unchanged) found.erase(now);
        if (!is_unchanged && idle.bookmark.first_row.offset > 0) closed_[idle.key] = idle.bookmark;
        return !is_unchanged;
    });
}

UnreadLines FolderWatch::unread_of(const Descriptor& file, const Bookmark& bookmark) const {
    const Time modified = Found::of(file).modified;
    if (bookmark.end.offset > 0)
        return {scanned_at_ != min_time ? scanned_at_ : modified, modified, false, bookmark.path};
    return {std::min(modified, std::max(scanned_at_, born_at(file, modified))), modified, true, bookmark.path};
}

void FolderWatch::follow(const std::string& key, const std::string& path, Descriptor file, Bookmark bookmark) {
    const Found seen = Found::of(file);
    bookmark.inode = seen.identity.second;
    bookmark.is_open = true;
    if (bookmark.delivery == delivery::unchecked) bookmark.delivery = dataflow_.new_delivery();
    bookmark.home = config_.home;
    const UnreadLines unread = unread_of(file, bookmark);
    open_.push_back({key, std::make_unique<FollowedFile>(std::move(file), bookmark, config_, dataflow_), seen, unread});
    // A file that has left the pattern could not be found again.
    if (open_.size() > limits::watched_files && fits_pattern(config_.pattern, path)) open_.back().file->let_go(path);
}

void FolderWatch::read() {
    int64_t budget = bytes_per_turn;
    if (!config_.decode.stream.empty() && dataflow_.builder(config_.decode.stream) == nullptr) {
        for (Open& open : open_) open.has_more = false;
        return;
    }
    dataflow_.transaction([&] {
        using Turn = std::pair<Time, size_t>;
        std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
        std::vector<std::pair<Open*, uint64_t>> busy;
        const auto look_ahead = [&](size_t number) {
            Open& open = *busy[number].first;
            if (open.file->look_ahead(budget))
                turns.emplace(open.file->next_time(), number);
            else
                open.has_more = budget <= 0;
        };
        for (Open& open : open_)
            if (open.has_more) busy.emplace_back(&open, open.file->bookmark().end.offset);
        for (size_t number = 0; number < busy.size(); ++number) look_ahead(number);
        // Once the budget is spent, a file that has not looked ahead may have an earlier row.
        while (!turns.empty() && budget > 0) {
            const size_t number = turns.top().second;
            turns.pop();
            gather(*busy[number].first, budget);
            look_ahead(number);
        }
        for (const auto& [open, offset_before] : busy) {
            const Bookmark& mark = open->file->bookmark();
            bytes_ += mark.end.offset - offset_before;
            if (mark.first_row.offset > 0) changes_[open->key] = mark.text();
        }
        if (std::exchange(has_stamped_, false)) mark_.set(listened_until());
        hand_over();
    });
}

// Their times follow from their number, so it reads on to the end of the file.
void FolderWatch::take_old_lines(Open& open, std::vector<FollowedFile::Rows> first, int64_t& budget) {
    hand_over();
    const uint64_t left = open.seen.size - std::min(open.seen.size, open.file->bookmark().end.offset);
    const bool reaches_end = left <= most_dated_bytes;
    const auto allowed =
        static_cast<int64_t>(reaches_end ? most_dated_bytes + limits::line_bytes
                                         : std::min<uint64_t>(left - most_dated_bytes, bytes_per_turn));
    int64_t unspent = allowed;
    std::vector<GatheredRows> streams;
    for (std::vector<FollowedFile::Rows> parts = std::move(first); !parts.empty();) {
        for (const FollowedFile::Rows& part : parts) {
            const auto known = std::ranges::find(streams, part.stream, &GatheredRows::stream);
            (known != streams.end() ? *known : streams.emplace_back(part.stream)).add(part.batch, 0, part.batch.size());
        }
        parts = open.file->look_ahead(unspent) ? open.file->take_rows() : std::vector<FollowedFile::Rows>();
    }
    budget -= allowed - unspent;
    for (GatheredRows& rows : streams) {
        if (reaches_end)
            take_last_lines(backlogs_, std::move(rows), open.unread);
        else
            take_earlier_lines(backlogs_, rows, open.unread);
    }
    if (reaches_end) open.unread = {scanned_at_, open.unread.modified, false, open.unread.path};
}

void FolderWatch::gather(Open& open, int64_t& budget) {
    std::vector<FollowedFile::Rows> parts = open.file->take_rows();
    for (const FollowedFile::Rows& rows : parts) {
        if (!has_stamped_rows(rows.batch)) continue;
        has_stamped_ = true;
        if (may_need_dates(*rows.stream, open.unread, dataflow_.arrival()))
            return take_old_lines(open, std::move(parts), budget);
    }
    for (FollowedFile::Rows& rows : parts) {
        if (rows.stream == gathered_.stream && rows.batch.keys == gathered_.batch.keys &&
            gathered_.batch.size() < limits::batch_rows) {
            gathered_.batch.append(rows.batch, 0, rows.batch.size());
            continue;
        }
        hand_over();
        gathered_ = std::move(rows);
    }
}

void FolderWatch::hand_over() {
    if (const FollowedFile::Rows rows = std::exchange(gathered_, {}); rows.stream)
        dataflow_.push_if_current(rows.stream, rows.batch);
    dataflow_.commit_offsets(std::exchange(changes_, {}));
    dataflow_.publish_events();
}

void FolderWatch::set_fault(const std::string& fault) {
    if (!fault_.empty()) return;
    fault_ = fault;
    if (std::exchange(logged_fault_, fault) != fault) spdlog::warn("watching {}: {}", config_.pattern, fault);
}

Json FolderWatch::report() const {
    uint64_t unread = 0;
    for (const Open& open : open_)
        unread += open.seen.size - std::min(open.seen.size, open.file->bookmark().end.offset);
    const DecodeOptions& decode = config_.decode;
    return {{"watch", config_.pattern},
            {"format", config_.detects_format ? Json() : Json(format_name(decode.format))},
            {"stream", text_or_null(decode.stream)},
            {"files", open_.size() + idle_.size()},
            {"bytes", bytes_},
            {"unread", unread},
            {"passed_over", *decode.selection.filtered_out},
            {"fault", text_or_null(fault_)}};
}

}  // namespace decant
