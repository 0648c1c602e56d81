// The blocks of all shelves, within the history's bytes. Whatever it loses, it knows from when on a shelf is whole.
#pragma once

#include <deque>
#include <list>
#include <map>
#include <set>

#include "daemon/history/block.h"
#include "daemon/history/database.h"

namespace decant::history {

// The blocks of one shelf.
struct Listing {
    struct Entry : BlockInfo {
        Time last_so_far = min_time;  // No block up to this one has a later row, which ends a search from the newest.
    };

    std::deque<Entry> blocks;
    uint64_t bytes = 0;
    Time lost_until = min_time;  // Rows before this may be missing.
    Time horizon = min_time;     // What `lost_until` would be if all blocks were lost.

    void persist(Archive& archive) { archive(1, lost_until, 2, horizon); }
};

class Store {
public:
    explicit Store(std::filesystem::path folder) : folder_(std::move(folder)) {}

    // For a checkpoint. Reading it comes before `open`.
    void persist(Archive& archive) { archive(1, identity_, 2, next_block_, 3, next_shelf_, 4, listings_); }
    // Takes the blocks that the checkpoint knew of, since the log brings the later ones again. Fails for a file of a
    // later version, and for one that cannot be opened now.
    Status open();
    [[nodiscard]] bool is_open() const { return has_opened_; }

    uint64_t add_shelf();
    void remove_shelf(uint64_t shelf);
    // Before `open`.
    void keep_only(const std::set<uint64_t>& shelves);
    [[nodiscard]] bool has_shelf(uint64_t shelf) const { return listings_.contains(shelf); }
    [[nodiscard]] const Listing& listing(uint64_t shelf) const { return listings_.at(shelf); }

    // False if they cannot be written now. The oldest blocks of any shelf make room for them.
    bool add(uint64_t shelf, std::vector<PackedBlock> blocks);
    // Null if the block turns out to be lost.
    std::shared_ptr<const Batch> read(const BlockInfo& block, const Schema& schema);
    // Lets go of the blocks whose rows are all before `time`.
    void expire(uint64_t shelf, Time time);
    // For rows that were never written. `why` is empty if that is no fault.
    void lose_until(uint64_t shelf, Time time, const std::string& why);

    // Gives up all blocks, and makes a new file.
    void start_afresh(const std::string& why);

    // Call about once a second: it finishes removals, and notices a file that has gone.
    void tend();
    void forget_reads() { cache_.clear(); }
    // See Database::hold.
    Result<std::shared_ptr<void>> hold();
    [[nodiscard]] Status status() const;
    // The disk has no room for so many bytes, and will get none, since the rest of the state folder fills it.
    [[nodiscard]] bool is_choked(size_t bytes) const;
    // The size of the rows, in memory, that a shelf should gather before it adds them.
    [[nodiscard]] static size_t gathered_bytes();

private:
    // What the file says about itself.
    struct Facts {
        uint64_t identity = 0;
        int64_t next_block = 0;
        uint64_t blocks = 0;
        std::map<uint64_t, Time> lost_until;

        void persist(Archive& archive) { archive(1, identity, 2, next_block, 3, blocks, 4, lost_until); }
    };
    struct Cached {
        int64_t id;
        size_t bytes;
        std::shared_ptr<const Batch> rows;
    };

    [[nodiscard]] std::filesystem::path path() const;
    Status connect();
    Status load();
    void list(const BlockInfo& block);
    void unlist(Listing& listing, const std::function<bool(const BlockInfo&)>& goes);
    bool write(const std::vector<PackedBlock>& blocks);
    Status write_changes(const std::vector<PackedBlock>& blocks);
    Status erase_doomed(size_t& erased);
    bool unlist_oldest();
    [[nodiscard]] uint64_t most_bytes(uint64_t used) const;
    void note_loss(const std::string& why);

    std::filesystem::path folder_;
    uint64_t identity_ = 0;  // Tells this file from one that has taken its place.
    int64_t next_block_ = 1;
    uint64_t next_shelf_ = 1;
    std::map<uint64_t, Listing> listings_;

    bool has_opened_ = false;
    std::shared_ptr<Database> database_;  // Null while the file cannot be made.
    std::weak_ptr<void> hold_;
    std::vector<int64_t> doomed_;       // Blocks that are in the file, and no longer listed.
    std::map<uint64_t, Time> removed_;  // Shelves that a checkpoint may still have, with their `lost_until`.
    std::list<Cached> cache_;           // The most recently read comes first.
    std::string write_fault_;
    std::string loss_;
};

}  // namespace decant::history
