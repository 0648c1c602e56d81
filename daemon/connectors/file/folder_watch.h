// One `watch` of the config: the files that fit its pattern, through every kind of rotation. docs/sources.md has the
// rules.
#pragma once

#include <chrono>
#include <list>

#include "daemon/connectors/file/followed_file.h"
#include "daemon/reports/report.h"

namespace decant {

class FolderWatch {
public:
    // It goes on from the bookmarks in the dataflow's notes.
    FolderWatch(WatchConfig config, Dataflow& dataflow);
    FolderWatch(const FolderWatch&) = delete;
    FolderWatch& operator=(const FolderWatch&) = delete;
    ~FolderWatch() = default;

    // Finds the files that are new, have grown or have gone.
    void scan();
    // For a short time.
    void read();

    [[nodiscard]] bool has_more() const { return std::ranges::any_of(open_, &Open::has_more); }
    // Also while a file that is being written anew is waited for.
    [[nodiscard]] bool readings_waiting() const { return has_more() || awaits_rewrite_; }
    [[nodiscard]] const WatchConfig& config() const { return config_; }
    // Its row of SHOW SOURCES.
    [[nodiscard]] Json report() const;

private:
    using Clock = std::chrono::steady_clock;
    using Identity = std::pair<uint64_t, uint64_t>;  // Device and inode.

    struct Found {
        std::string path;
        Identity identity;
        uint64_t size = 0;
        Time modified = min_time;

        static std::optional<Found> at(const std::string& path);
        static Found of(const Descriptor& file);
    };
    struct Open {
        std::string subject;  // Of its note.
        std::unique_ptr<FollowedFile> file;
        Found seen;
        Clock::time_point grew_at = Clock::now();
        bool has_more = true;
        bool fits_pattern = true;
    };

    struct Resting {
        std::string subject;
        Found seen;
        Bookmark bookmark;
    };

    [[nodiscard]] std::map<Identity, Found> find_files();
    void look_at_resting_files(std::map<Identity, Found>& found);
    void make_room();
    [[nodiscard]] std::string last_header_at(const std::string& path) const;
    void look_at_open_files(std::map<Identity, Found>& found);
    void adopt(std::map<Identity, Found>& found);
    bool resume(const Found& found, const std::function<bool(const Bookmark&)>& may_be_it);
    [[nodiscard]] bool is_being_rewritten(const Found& found, const Descriptor& file) const;
    void find_successors();
    void follow(const std::string& subject, Descriptor file, Bookmark bookmark);
    void close(Open& open);
    void gather(FollowedFile& file);
    void hand_over();
    void set_fault(const std::string& fault);

    WatchConfig config_;
    Dataflow& dataflow_;
    std::string prefix_;  // Of its notes.
    uint64_t next_number_ = 0;
    std::list<Open> open_;
    std::map<Identity, Resting> resting_;
    std::map<std::string, Bookmark> closed_;  // By subject, so the oldest comes first.
    bool awaits_rewrite_ = false;

    FollowedFile::Rows gathered_;
    SourceOffsets changes_;
    uint64_t bytes_ = 0;
    std::string fault_;
    std::string logged_fault_;
};

}  // namespace decant
