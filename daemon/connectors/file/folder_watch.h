// One `watch` of the config: the files that fit its pattern, through every kind of rotation.
// See docs/reference/sources.md.
#pragma once

#include <chrono>
#include <list>

#include "daemon/connectors/file/followed_file.h"
#include "daemon/connectors/file/old_lines.h"
#include "daemon/connectors/file/own_files.h"
#include "daemon/connectors/listening_mark.h"

namespace decant {

class FolderWatch final : public Source, public std::enable_shared_from_this<FolderWatch> {
public:
    FolderWatch(WatchSpec config, SourceHost& host);

    void update(const SourceSpec& spec) override;
    // Goes on from the bookmarks among the source offsets.
    void start() override;
    void tick() override;
    void stop() override;
    // A file that is being written anew counts as a backlog too.
    [[nodiscard]] bool has_backlog() const override { return has_more() || awaits_rewrite_; }
    [[nodiscard]] Json report() const override;

private:
    using Clock = std::chrono::steady_clock;
    using Identity = OwnFiles::Identity;

    struct Found {
        std::string path;
        Identity identity;
        uint64_t size = 0;
        Time modified = min_time;

        static std::optional<Found> at(const std::string& path);
        static Found of(const Descriptor& file);
        bool operator==(const Found&) const = default;
    };
    struct Open {
        std::string key;  // The key of its bookmark among the source offsets.
        std::unique_ptr<FollowedFile> file;
        Found seen;
        UnreadLines unread;
        Clock::time_point grew_at = Clock::now();
        bool has_more = true;
        bool fits_pattern = true;
    };

    // A file that was read to its end, and closed to stay within the limit.
    struct Idle {
        std::string key;
        Found seen;
        Bookmark bookmark;
    };

    // Finds the files that are new, have grown or have gone, and starts to read them.
    void scan();
    void take_turn();
    // Reads for a short time.
    void read();
    [[nodiscard]] bool has_more() const { return std::ranges::any_of(open_, &Open::has_more); }
    [[nodiscard]] std::map<Identity, Found> find_files();
    void check_idle_files(std::map<Identity, Found>& found);
    void leave_out_own_files(std::map<Identity, Found>& found);
    void make_room();
    [[nodiscard]] std::string new_key();
    [[nodiscard]] std::string last_header_at(const std::string& path) const;
    void check_open_files(std::map<Identity, Found>& found);
    void adopt(std::map<Identity, Found>& found);
    bool resume(const Found& found, const std::function<bool(const Bookmark&)>& may_be_it);
    [[nodiscard]] bool is_being_rewritten(const Found& found, const Descriptor& file) const;
    void find_successors();
    [[nodiscard]] std::optional<Bookmark> relocated(Bookmark bookmark) const;
    [[nodiscard]] UnreadLines unread_of(const Descriptor& file, const Bookmark& bookmark) const;
    [[nodiscard]] Time listened_until() const;
    void follow(const std::string& key, const std::string& path, Descriptor file, Bookmark bookmark);
    void close_file(Open& open);
    void gather(Open& open, int64_t& budget);
    void take_old_lines(Open& open, std::vector<FollowedFile::Rows> first, int64_t& budget);
    void hand_over();
    void set_fault(const std::string& fault);

    WatchSpec config_;
    Dataflow& dataflow_;
    const SourceHost& host_;
    Backlogs& backlogs_;
    std::string prefix_;  // The start of its bookmarks' keys.
    ListeningMark mark_;
    Time scanned_at_ = min_time;  // By the last scan, before a restart too.
    bool has_stamped_ = false;
    uint64_t next_number_ = 0;
    OwnFiles own_files_;
    std::map<Identity, Found> left_out_;  // The daemon's own files among those that fit.
    std::list<Open> open_;
    std::map<Identity, Idle> idle_;
    std::map<std::string, Bookmark> closed_;  // By key, so the oldest comes first.
    bool awaits_rewrite_ = false;
    bool is_turn_due_ = false;  // A call of `take_turn` has been posted.
    uint64_t ticks_ = 0;

    FollowedFile::Rows gathered_;
    SourceOffsets changes_;
    uint64_t bytes_ = 0;
    std::string fault_;
    std::string logged_fault_;
};

}  // namespace decant
