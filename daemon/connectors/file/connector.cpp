// The settings of watched files, and the sink that appends rows to a file, each once.
#include <deque>
#include <fstream>
#include <mutex>
#include <poll.h>
#include <sys/stat.h>

#include "daemon/connectors/file/folder_watch.h"
#include "daemon/connectors/registry.h"
#include "daemon/io/output_name.h"
#include "daemon/io/unpacking.h"
#include "engine/base/printable.h"

namespace decant {
namespace {

// False once the file has been rotated away or deleted.
bool is_at(const Descriptor& file, const std::filesystem::path& path) {
    struct stat open_one{};
    struct stat named{};
    return file.is_open() && fstat(file.number(), &open_one) == 0 && stat(path.c_str(), &named) == 0 &&
           open_one.st_ino == named.st_ino && open_one.st_dev == named.st_dev;
}

Error file_failure() {
    return {"cannot_write", errno == EAGAIN ? "nothing reads it" : errno_text()};
}

class FileOutlet final : public Outlet {
public:
    FileOutlet(std::filesystem::path path, bool is_gzip) : path_(std::move(path)), is_gzip_(is_gzip) {}

    Result<Receipt> deliver(const Chunk& chunk) override;
    [[nodiscard]] std::vector<FileStart> file_starts() const override {
        const std::scoped_lock lock(mutex_);
        return {starts_.begin(), starts_.end()};
    }

private:
    Result<Receipt> append(const Chunk& chunk);
    void note_start(const Chunk& chunk);
    Status open_file(const Chunk& chunk);
    Status write_out(std::string_view bytes, size_t& done);

    std::filesystem::path path_;
    bool is_gzip_;
    Descriptor file_;
    std::string header_in_file_;
    size_t header_done_ = 0;
    size_t lines_done_ = 0;

    mutable std::mutex mutex_;
    std::deque<FileStart> starts_;
};

// A gzip file may have many members. With one for each header and each chunk, it is whole wherever it is cut back to.
Result<Receipt> FileOutlet::deliver(const Chunk& chunk) {
    if (!is_gzip_) return append(chunk);
    std::error_code no_size;
    const uintmax_t size = std::filesystem::file_size(path_, no_size);
    Result<Receipt> receipt = append({.header = chunk.header.empty() ? "" : gzipped(chunk.header),
                                      .lines = chunk.lines.empty() ? "" : gzipped(chunk.lines)});
    // Nothing after half a member could be read, and the daemon may stop before it writes the rest.
    const bool is_known = !no_size || no_size == std::errc::no_such_file_or_directory;
    if (!receipt && is_known && is_at(file_, path_) &&
        ftruncate(file_.number(), no_size ? 0 : static_cast<off_t>(size)) == 0)
        file_ = {};
    return receipt;
}

// After a failure it goes on from where it stopped.
Result<Receipt> FileOutlet::append(const Chunk& chunk) {
    if (!is_at(file_, path_)) DECANT_TRY(open_file(chunk));
    if (lines_done_ == 0 && lseek(file_.number(), 0, SEEK_END) == 0) header_in_file_.clear();
    if (chunk.header != header_in_file_) {
        DECANT_TRY(write_out(chunk.header, header_done_));
        header_in_file_ = chunk.header;
    }
    if (!is_gzip_) note_start(chunk);
    DECANT_TRY(write_out(chunk.lines, lines_done_));
    header_done_ = lines_done_ = 0;
    return Receipt{};
}

// Before the first row is written, since the file may be rotated sooner than any watch looks at it.
void FileOutlet::note_start(const Chunk& chunk) {
    constexpr size_t most_starts = 32;
    struct stat status{};
    if (fstat(file_.number(), &status) != 0 || !S_ISREG(status.st_mode) ||
        std::cmp_not_equal(status.st_size, chunk.header.size()))
        return;
    const std::string text = chunk.header + chunk.lines.substr(lines_done_, FileStart::most_bytes);
    const std::scoped_lock lock(mutex_);
    if (const auto start = FileStart::of_text(path_, status.st_ino, text, !chunk.header.empty()))
        starts_.push_back(*start);
    if (starts_.size() > most_starts) starts_.pop_front();
}

Status FileOutlet::open_file(const Chunk& chunk) {
    std::error_code ignored;
    std::filesystem::create_directories(path_.parent_path(), ignored);
    file_ = Descriptor(path_, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK);
    if (!file_.is_open()) return file_failure();
    header_in_file_.clear();
    header_done_ = 0;
    // The row that was cut short in the old file starts again.
    if (const size_t cut_at = std::exchange(lines_done_, 0); cut_at > 0 && !is_gzip_)
        for (const std::string_view row : rows_of(chunk)) {
            if (lines_done_ + row.size() > cut_at) break;
            lines_done_ += row.size();
        }
    if (!std::filesystem::is_regular_file(path_, ignored)) return Ok{};

    std::ifstream old(path_, std::ios::binary);
    std::string start(chunk.header.size(), '\0');
    if (old.peek() == EOF) return Ok{};
    if (is_gzip_ && old.peek() != '\x1F') {
        file_ = {};
        return Error{"cannot_write", "what it holds is not gzip; move it away"};
    }
    if (old.read(start.data(), std::ssize(start))) header_in_file_ = start;
    old.clear();
    size_t done = 0;
    return is_gzip_ || old.seekg(-1, std::ios::end).get() == '\n' ? Ok{} : write_out("\n", done);
}

Status FileOutlet::write_out(std::string_view bytes, size_t& done) {
    constexpr int patience_ms = 1'000;
    std::string shown;
    if (isatty(file_.number()) != 0) bytes = shown = printable_lines(bytes);
    while (done < bytes.size()) {
        const ssize_t written = ::write(file_.number(), bytes.data() + done, bytes.size() - done);
        if (written >= 0) {
            done += static_cast<size_t>(written);
            continue;
        }
        pollfd room{file_.number(), POLLOUT, 0};
        if (errno != EINTR && (errno != EAGAIN || poll(&room, 1, patience_ms) == 0)) return file_failure();
    }
    return Ok{};
}

Status read_file_sink(const ConnectorSettings& from, SinkConfig& sink) {
    DECANT_LET(target, from.values.text(from.settings.at("to")));
    const std::string_view scheme = target.starts_with("file:///") ? "file://" : "file:";
    if (target.size() <= scheme.size())
        return from.settings.at("to").error("a file needs a path", "write file:clean.csv");
    sink.file = from.values.resolve(target.substr(scheme.size()));
    std::optional<Format> chosen;
    if (from.settings.contains("format")) {
        DECANT_LET(name, from.values.text(from.settings.at("format")));
        chosen = find_format(name, FormatUse::exchange);
    }
    const Result<OutputKind> kind = output_kind_of(sink.file, chosen);
    if (!kind) return from.settings.at("to").error(kind.error().message, kind.error().hint);
    sink.encode.format = kind->format;
    sink.make_outlet = [is_gzip = kind->is_gzip](const SinkConfig& config) {
        return std::make_unique<FileOutlet>(config.file, is_gzip);
    };
    return Ok{};
}

Status read_watch(const ConnectorSettings& from) {
    const auto& [item, settings, values, config, scheme] = from;
    DECANT_LET(pattern, values.text(settings.at("watch")));
    if (pattern.empty() || pattern.ends_with('/'))
        return settings.at("watch").error("watch takes files, and not their folder", "write watch: loggers/*.dat");
    // The config's own folder is no pattern.
    std::string folder;
    for (const char c : values.resolve("").string())
        folder += std::string_view("*?[{\\").find(c) != std::string_view::npos ? std::string{'\\', c} : std::string{c};
    WatchSpec watch;
    watch.pattern = (std::filesystem::path(folder) / pattern).lexically_normal();
    if (!settings.contains("format") && settings.contains("columns")) watch.decode.format = Format::csv;
    DECANT_TRY(from.read_decoding(watch.decode));
    watch.detects_format =
        !watch.decode.stream.empty() && !settings.contains("format") && !settings.contains("columns");
    watch.state = config.state;
    watch.home = values.resolve("").lexically_normal();
    for (const SinkConfig& sink : config.sinks)
        if (sink.file == values.resolve(pattern)) watch.named_sink = sink.name;
    config.sources.push_back(std::make_shared<WatchSpec>(watch));
    return Ok{};
}

void introduce_watches(DaemonConfig& config) {
    std::vector<WatchSpec*> watches;
    for (const auto& source : config.sources)
        if (auto* watch = dynamic_cast<WatchSpec*>(source.get())) watches.push_back(watch);
    for (WatchSpec* watch : watches)
        for (const WatchSpec* other : watches) {
            if (!other->named_sink.empty()) watch->watched_sinks.insert(other->named_sink);
            if (other->key_prefix() == watch->key_prefix() && !other->is_like(*watch))
                watch->siblings[other->key_suffix()] = other->pattern;
        }
}

}  // namespace

Connector file_connector() {
    return {.title = "files",
            .schemes = {{"file:"}},
            .source_keys = {"watch"},
            .read_source = read_watch,
            .read_sink = read_file_sink,
            .finish = introduce_watches};
}

}  // namespace decant
