#include "daemon/history/store.h"

#include <random>
#include <spdlog/spdlog.h>

#include "daemon/io/state_files.h"

namespace decant::history {
namespace {

constexpr FrameId facts_id{"history facts"};
constexpr FrameId info_id{"block info"};

size_t write_ahead_bytes() {
    return std::min<size_t>(4'194'304, limits::history_bytes / 16);
}

}  // namespace

size_t Store::gathered_bytes() {
    return std::min<size_t>(1'572'864, limits::history_bytes / 16);
}

std::filesystem::path Store::path() const {
    return folder_ / history_file_name;
}

Status Store::open() {
    has_opened_ = true;
    Status loaded = connect();
    if (loaded && identity_ != 0) loaded = load();
    if (!loaded && loaded.error().code == "later_version")
        return Error{"later_version", fmt::format("{}: {}", path().string(), loaded.error().message)};
    // A file that is only locked, or not ours to open, still has its rows.
    if (std::error_code ignored; !loaded && loaded.error().code == "cannot_write" && next_block_ > 1 &&
                                 std::filesystem::file_size(path(), ignored) > 0 && !ignored)
        return Error{"cannot_open", fmt::format("cannot open {}: {}", path().string(), loaded.error().message),
                     "to start with an empty history, remove it"};
    if (!loaded || identity_ == 0) start_afresh(loaded ? "" : loaded.error().message);
    return Ok{};
}

Status Store::connect() {
    DECANT_LET(opened, Database::open(path(), write_ahead_bytes()));
    database_ = std::move(opened);
    return Ok{};
}

Status Store::load() {
    DECANT_LET(stored, database_->get(Database::Table::facts, 0));
    if (stored.empty() && next_block_ == 1) return Ok{};
    Facts facts;
    if (!stored.empty()) DECANT_TRY(restore_from(stored, facts_id, facts));
    if (facts.identity != identity_ || facts.next_block < next_block_)
        return Error{"damaged",
                     stored.empty() ? "it is gone or empty" : "it is not the file that the checkpoint knows"};
    uint64_t blocks = 0;
    DECANT_TRY(database_->for_each(Database::Table::infos, [&](std::string_view bytes) -> Status {
        BlockInfo block;
        DECANT_TRY(restore_from(bytes, info_id, block));
        ++blocks;
        if (block.id < next_block_ && has_shelf(block.shelf))
            list(block);
        else
            doomed_.push_back(block.id);
        return Ok{};
    }));
    if (blocks != facts.blocks) return Error{"damaged", "blocks are missing"};
    for (const auto& [shelf, time] : facts.lost_until)
        if (has_shelf(shelf)) lose_until(shelf, time, "");
    return Ok{};
}

void Store::start_afresh(const std::string& why) {
    bool loses_rows = false;
    for (auto& [shelf, listing] : listings_) {
        loses_rows = loses_rows || listing.horizon > listing.lost_until;
        listing = {.blocks{}, .lost_until = std::max(listing.lost_until, listing.horizon), .horizon = listing.horizon};
    }
    if (loses_rows) note_loss(why);
    database_.reset();
    hold_.reset();
    doomed_.clear();
    cache_.clear();
    std::error_code ignored;
    for (const std::string_view name : {history_file_name, history_log_name})
        std::filesystem::remove(folder_ / name, ignored);
    std::random_device random;
    identity_ = (uint64_t{random()} << 32U) | random() | 1U;
    write({});
}

void Store::note_loss(const std::string& why) {
    const std::string loss = fmt::format("rows of {} are lost: {}", path().string(), why);
    if (std::exchange(loss_, loss) != loss) spdlog::error("{}; cleaning goes on, with a shorter history", loss);
}

uint64_t Store::add_shelf() {
    listings_[next_shelf_];
    return next_shelf_++;
}

void Store::remove_shelf(uint64_t shelf) {
    Listing& listing = listings_.at(shelf);
    const bool has_blocks = !listing.blocks.empty();
    unlist(listing, [](const BlockInfo& /*block*/) { return true; });
    if (has_blocks) removed_[shelf] = listing.lost_until;
    // Only the last few can be in a checkpoint.
    if (removed_.size() > limits::objects) removed_.erase(removed_.begin());
    listings_.erase(shelf);
}

void Store::keep_only(const std::set<uint64_t>& shelves) {
    std::erase_if(listings_, [&](const auto& listing) { return !shelves.contains(listing.first); });
}

void Store::list(const BlockInfo& block) {
    Listing& listing = listings_.at(block.shelf);
    const Time before = listing.blocks.empty() ? min_time : listing.blocks.back().last_so_far;
    listing.blocks.push_back({block, std::max(before, block.last)});
    listing.bytes += block.bytes;
    listing.horizon = std::max(listing.horizon, block.horizon);
}

void Store::unlist(Listing& listing, const std::function<bool(const BlockInfo&)>& goes) {
    std::erase_if(listing.blocks, [&](const BlockInfo& block) {
        if (!goes(block)) return false;
        listing.bytes -= block.bytes;
        listing.lost_until = std::max(listing.lost_until, block.horizon);
        doomed_.push_back(block.id);
        return true;
    });
}

bool Store::unlist_oldest() {
    Listing* oldest = nullptr;
    for (auto& [shelf, listing] : listings_)
        if (!listing.blocks.empty() && (oldest == nullptr || listing.blocks.front().id < oldest->blocks.front().id))
            oldest = &listing;
    if (oldest == nullptr) return false;
    const BlockInfo block = oldest->blocks.front();
    oldest->blocks.pop_front();
    oldest->bytes -= block.bytes;
    oldest->lost_until = std::max(oldest->lost_until, block.horizon);
    doomed_.push_back(block.id);
    return true;
}

void Store::expire(uint64_t shelf, Time time) {
    unlist(listings_.at(shelf), [&](const BlockInfo& block) { return block.last < time; });
}

void Store::lose_until(uint64_t shelf, Time time, const std::string& why) {
    Listing& listing = listings_.at(shelf);
    listing.lost_until = std::max(listing.lost_until, time);
    if (!why.empty()) note_loss(write_fault_.empty() ? why : write_fault_);
}

bool Store::add(uint64_t shelf, std::vector<PackedBlock> blocks) {
    int64_t id = next_block_;
    for (PackedBlock& block : blocks) {
        block.info.id = id++;
        block.info.shelf = shelf;
    }
    if (!write(blocks)) return false;
    next_block_ = id;
    for (const PackedBlock& block : blocks) list(block.info);
    return true;
}

bool Store::write(const std::vector<PackedBlock>& blocks) {
    Status written = database_ ? Ok{} : connect();
    if (written) written = database_->transact([&] { return write_changes(blocks); });
    if (written) doomed_.clear();
    const std::string fault = written ? "" : written.error().message;
    const std::string before = std::exchange(write_fault_, fault);
    if (!written && before.empty()) spdlog::error("{}", status().error().message);
    // A new file that is damaged at once is not tried again.
    if (!written && written.error().code == "damaged" && before != fault) start_afresh(fault);
    return static_cast<bool>(written);
}

Status Store::erase_doomed(size_t& erased) {
    for (; erased < doomed_.size(); ++erased)
        for (const Database::Table table : {Database::Table::infos, Database::Table::blocks})
            DECANT_TRY(database_->erase(table, doomed_[erased]));
    return Ok{};
}

Status Store::write_changes(const std::vector<PackedBlock>& blocks) {
    size_t erased = 0;
    DECANT_TRY(erase_doomed(erased));
    uint64_t coming = 0;
    for (const PackedBlock& block : blocks) coming += block.bytes.size();
    DECANT_LET(used, database_->used_bytes());
    const uint64_t most = most_bytes(used);
    while (used + coming > most && unlist_oldest()) {
        DECANT_TRY(erase_doomed(erased));
        DECANT_LET(left, database_->used_bytes());
        used = left;
    }
    for (const PackedBlock& block : blocks) {
        BlockInfo info = block.info;
        DECANT_TRY(database_->put(Database::Table::infos, info.id, snapshot_of(info_id, info)));
        DECANT_TRY(database_->put(Database::Table::blocks, info.id, block.bytes));
    }
    Facts facts{identity_, next_block_ + std::ssize(blocks), blocks.size(), removed_};
    for (const auto& [shelf, listing] : listings_) {
        facts.blocks += listing.blocks.size();
        facts.lost_until[shelf] = listing.lost_until;
    }
    return database_->put(Database::Table::facts, 0, snapshot_of(facts_id, facts));
}

// The write-ahead log counts too. And the history must not be what fills a disk, since that stops the senders.
uint64_t Store::most_bytes(uint64_t used) const {
    const uint64_t allowed = limits::history_bytes - write_ahead_bytes() - (3 * gathered_bytes());
    std::error_code fault;
    const uint64_t free = std::filesystem::space(folder_, fault).available;
    // A disk that something else fills takes the history a little at a time.
    return fault ? allowed
                 : std::min(allowed, std::max((used + free) / 2, used - std::min<uint64_t>(used, gathered_bytes())));
}

std::shared_ptr<const Batch> Store::read(const BlockInfo& block, const Schema& schema) {
    constexpr size_t cached_bytes = 6'291'456;
    if (const auto cached = std::ranges::find(cache_, block.id, &Cached::id); cached != cache_.end()) {
        cache_.splice(cache_.begin(), cache_, cached);
        return cache_.front().rows;
    }
    if (!database_) return nullptr;
    const Result<std::string> bytes = database_->get(Database::Table::blocks, block.id);
    if (!bytes && bytes.error().code == "damaged") {
        start_afresh(bytes.error().message);
        return nullptr;
    }
    Result<Batch> rows = bytes ? unpack_block(*bytes, schema) : bytes.error();
    if (!rows) {
        const size_t before = doomed_.size();
        unlist(listings_.at(block.shelf), [&](const BlockInfo& listed) { return listed.id == block.id; });
        if (doomed_.size() > before) note_loss(bytes ? "a block is damaged" : bytes.error().message);
        return nullptr;
    }
    cache_.push_front({block.id, Archive::measure(*rows), std::make_shared<Batch>(std::move(*rows))});
    size_t total = 0;
    cache_.remove_if(
        [&](const Cached& cached) { return (total += cached.bytes) > cached_bytes && cached.id != block.id; });
    return cache_.front().rows;
}

void Store::tend() {
    if (database_ && database_->has_moved()) return start_afresh("the file was deleted or replaced");
    // An empty write fits on a disk that is too full for rows, and would clear the fault while they still wait.
    constexpr uint64_t least_room = 65'536;
    std::error_code ignored;
    if (!doomed_.empty() || (!write_fault_.empty() && std::filesystem::space(folder_, ignored).available >= least_room))
        write({});
}

Result<std::shared_ptr<void>> Store::hold() {
    if (!hold_.expired()) return Error{"busy", "another backup is under way"};
    tend();
    if (!database_) return status().error();
    DECANT_TRY(database_->hold());
    const std::shared_ptr<void> held(this, [database = std::weak_ptr(database_)](void* /*store*/) {
        if (const auto open = database.lock()) open->release();
    });
    hold_ = held;
    return held;
}

bool Store::is_choked(size_t bytes) const {
    std::error_code fault;
    const std::filesystem::space_info disk = std::filesystem::space(folder_, fault);
    if (fault || disk.available >= 2 * bytes) return false;
    uint64_t own = 0;
    for (std::filesystem::directory_iterator file(folder_, fault), end; !fault && file != end; file.increment(fault))
        if (std::error_code ignored;
            file->is_regular_file(ignored) && !file->path().filename().string().starts_with(history_file_name))
            own += file->file_size(ignored);
    return own > disk.capacity / 2;
}

Status Store::status() const {
    if (!write_fault_.empty())
        return Error{"cannot_write", fmt::format("cannot write {}: {}", path().string(), write_fault_)};
    return loss_.empty() ? Status(Ok{}) : Error{"history_lost", loss_};
}

}  // namespace decant::history
