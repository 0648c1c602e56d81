// One file that may grow. It decodes a line ahead, so that several can be read side by side in order of time.
#pragma once

#include <map>

#include "daemon/connectors/file/bookmark.h"
#include "daemon/connectors/source.h"

namespace decant {

struct WatchSpec final : SourceSpec {
    [[nodiscard]] Result<std::shared_ptr<Source>> open(SourceHost& host) const override;
    [[nodiscard]] bool is_like(const SourceSpec& running) const override;
    // The keys of its bookmarks start and end with these. The start outlasts most changes to the settings.
    [[nodiscard]] std::string key_prefix() const;
    [[nodiscard]] std::string key_suffix() const;

    std::string pattern;
    bool detects_format = false;  // Each file's first bytes say what format it has.
    std::filesystem::path state;
    std::filesystem::path home;                   // Where relative patterns start.
    std::string named_sink;                       // The sink whose file the pattern names in full, if there is one.
    Names watched_sinks;                          // Those of all watches.
    std::map<std::string, std::string> siblings;  // The other watches with its key prefix: their suffixes and patterns.
};

class FollowedFile final : private DataflowProxy {
public:
    struct Rows {
        std::shared_ptr<const StreamSpec> stream;
        Batch batch;
    };

    // It goes on from the bookmark. `config` and `dataflow` must outlive it.
    FollowedFile(Descriptor file, Bookmark bookmark, const WatchSpec& config, Dataflow& dataflow);

    // Not open once it has let go.
    [[nodiscard]] const Descriptor& file() const { return file_; }
    // From now on it opens the file at this path for each read, and holds less of it in memory.
    void let_go(const std::string& path);
    [[nodiscard]] const std::string& path_to_open() const { return path_to_open_; }
    // The file is no longer at that path. It counts as changed, so that the watch looks for the rest of it.
    void lose() { is_lost_ = has_changed_ = true; }
    [[nodiscard]] const Bookmark& bookmark() const { return bookmark_; }

    // False if no whole line with a reading has come yet, or the budget of bytes has run out first.
    bool look_ahead(int64_t& budget);
    [[nodiscard]] Time next_time() const { return ahead_.front().batch.times.front(); }
    // Gives the rows that it has decoded ahead, and moves the bookmark past them.
    std::vector<Rows> take_rows();

    // What it holds is no longer what was read: it was cut back, or written anew.
    [[nodiscard]] bool has_changed() const { return has_changed_; }
    // Why the file cannot be read; empty if it can.
    [[nodiscard]] const std::string& fault() const { return fault_; }
    // No more is going to come, so a last line with no line break may have been cut.
    void finish();

private:
    void take(const RowBuilder& builder, const Batch& rows) override;
    void reject_line(std::string_view stream, const Problem& problem, std::string_view raw) override;
    void pass_on(const std::string& sink, const Unmatched& messages) override;

    std::string read_at(uint64_t offset, size_t bytes);
    bool start_decoder();
    bool has_header(const DecodeOptions& options, std::string_view start);
    // The next whole line, with its line break; empty if there is none.
    std::string_view next_line();
    bool read_more();
    void move_bookmark();

    Descriptor file_;
    std::string path_to_open_;
    bool is_lost_ = false;
    Bookmark bookmark_;
    const WatchSpec& config_;
    std::unique_ptr<Decoder> decoder_;
    bool is_json_ = false;
    bool is_reading_again_ = false;
    bool has_changed_ = false;
    std::string fault_;

    // Some bytes before the bookmark, and all that have been read after it.
    std::string window_;
    size_t marked_ = 0;
    size_t decoded_ = 0;
    std::vector<Rows> ahead_;
};

}  // namespace decant
