#include "daemon/connectors/spool/spooled_sink.h"

#include <spdlog/spdlog.h>

#include "daemon/io/descriptor.h"

namespace decant {

using namespace std::chrono_literals;

namespace {

constexpr size_t chunk_bytes = 262'144;

}  // namespace

SpooledSink::SpooledSink(const SinkConfig& config, const std::filesystem::path& state, const Catalog* catalog)
    : config_(config), files_(state, config.name), catalog_(catalog) {
    make_outlet(config);
}

void SpooledSink::make_outlet(const SinkConfig& config) {
    outlet_ = config.make_outlet(config);
    outlet_->look_into(*this);
}

void SpooledSink::start() {
    if (thread_.joinable()) return;
    stop_by_.reset();
    thread_ = std::thread(&SpooledSink::work, this);
}

void SpooledSink::stop(Duration patience) {
    if (!thread_.joinable()) return;
    {
        const std::scoped_lock lock(mutex_);
        pass_unlogged(unlogged_.size());
        waits_for_log_ = false;
        stop_by_ = Clock::now() + std::chrono::nanoseconds(patience);
    }
    changed_.notify_all();
    thread_.join();
}

void SpooledSink::follow(const SinkConfig& config) {
    if (config == config_) return;
    stop(0);
    // A new outlet would start a chunk that is half written again.
    if (config.file.empty() || config.file != config_.file) {
        const std::string known = snapshot_of({"outlet"}, *outlet_);
        make_outlet(config);
        if (config.address == config_.address) std::ignore = restore_from(known, {"outlet"}, *outlet_);
        before_front_.reset();
    }
    config_ = config;
    shapes_.forget();
    start();
}

bool SpooledSink::has_room() const {
    const auto is_roomy = [&] {
        return queued_bytes_ < config_.spool_bytes + burst_bytes_ &&
               (!files_.exists() || bytes_in_memory_ < limits::sink_bytes + burst_bytes_);
    };
    std::unique_lock lock(mutex_);
    // A plain file that is only slower than a burst of rows is waited for. A file that hangs is waited for once.
    if (!is_roomy() && counts_.fault.empty() && before_front_.value_or(FileMark::end_of(config_.file)).inode != 0 &&
        !changed_.wait_for(lock, 5s, [&] { return is_roomy() || !counts_.fault.empty(); }))
        counts_.fault = "it takes no rows";
    return is_roomy();
}

void SpooledSink::write(const std::string& header, std::string_view lines, size_t rows) {
    if (!config_.has_shapes) return accept(header, lines, rows);
    check(catalog_ != nullptr, "a sink with shapes has a catalog");
    if (catalog_ != nullptr && !lines.empty()) accept(shapes_.of(*catalog_, config_.name, config_.encode), lines, rows);
}

void SpooledSink::accept(const std::string& header, std::string_view lines, size_t rows) {
    const std::scoped_lock lock(mutex_);
    queued_bytes_ += lines.size();
    counts_.queued += rows;
    if (!waits_for_log_) return enqueue(header, lines, rows);
    if (unlogged_.size() == being_logged_ || unlogged_.back().header != header ||
        unlogged_.back().lines.size() >= chunk_bytes)
        unlogged_.push_back({.header = header});
    unlogged_.back().lines += lines;
    unlogged_.back().rows += rows;
    unlogged_bytes_ += lines.size();
    // A disk that hangs must not make them pile up in memory.
    if (unlogged_bytes_ > 16 * chunk_bytes) pass_unlogged(unlogged_.size());
}

bool SpooledSink::pass_logged_rows() {
    const std::scoped_lock lock(mutex_);
    waits_for_log_ = config_.encode.revisions != Revisions::none && config_.file.empty();
    pass_unlogged(being_logged_);
    being_logged_ = unlogged_.size();
    return being_logged_ > 0;
}

void SpooledSink::pass_unlogged(size_t chunks) {
    for (; chunks > 0; --chunks, unlogged_.pop_front()) {
        const Chunk& chunk = unlogged_.front();
        unlogged_bytes_ -= chunk.lines.size();
        enqueue(chunk.header, chunk.lines, chunk.rows);
    }
    being_logged_ = 0;
}

void SpooledSink::enqueue(const std::string& header, std::string_view lines, size_t rows) {
    constexpr size_t spills_above = 4 * chunk_bytes;
    // The first chunk may be in the thread's hands.
    if (queue_.size() < 2 || queue_.back().bytes >= chunk_bytes || queue_.back().is_on_disk ||
        queue_.back().header != header) {
        if (queue_.size() >= 2 && files_.exists() && bytes_in_memory_ > spills_above && !queue_.back().is_on_disk &&
            files_.store(queue_.back()))
            bytes_in_memory_ -= queue_.back().bytes;
        queue_.push_back({.number = next_number_++, .header = header});
    }
    Chunk& chunk = queue_.back();
    chunk.lines += lines;
    chunk.rows += rows;
    chunk.bytes += lines.size();
    bytes_in_memory_ += lines.size();
    if (queue_.size() == 1) changed_.notify_all();
}

void SpooledSink::miss(size_t rows) {
    const std::scoped_lock lock(mutex_);
    if (counts_.lost == 0)
        spdlog::error("the spool of {} is full, so rows are lost; SHOW SINKS counts them", config_.name);
    counts_.lost += rows;
}

void SpooledSink::cannot_erase(size_t withdrawn, size_t blanked) {
    const std::scoped_lock lock(mutex_);
    counts_.unrevised.withdrawn += withdrawn;
    counts_.unrevised.blanked += blanked;
}

SpooledSink::Counts SpooledSink::counts() const {
    const std::scoped_lock lock(mutex_);
    return counts_;
}

bool SpooledSink::is_crowded() const {
    const std::scoped_lock lock(mutex_);
    return queued_bytes_ >= config_.spool_bytes / 2 || (files_.exists() && bytes_in_memory_ >= limits::sink_bytes / 2);
}

uint64_t SpooledSink::bytes_taken() const {
    const std::scoped_lock lock(mutex_);
    return counts_.bytes + queued_bytes_;
}

void SpooledSink::work() {
    pthread_setname_np(pthread_self(), "sink");
    outlet_->idle();
    std::unique_lock lock(mutex_);
    while (true) {
        if (!changed_.wait_for(lock, 5s, [&] { return stop_by_ || !queue_.empty(); })) {
            lock.unlock();
            outlet_->idle();
            lock.lock();
            continue;
        }
        if (queue_.empty() || (stop_by_ && Clock::now() >= *stop_by_)) return;
        if (!before_front_) before_front_ = FileMark::end_of(config_.file);
        const Chunk& chunk = queue_.front();
        const bool is_last_try = stop_by_.has_value();
        lock.unlock();
        const Result<Receipt> receipt = deliver(chunk);
        lock.lock();
        settle(receipt);
        if (receipt) continue;
        if (is_last_try) return;
        changed_.wait_for(lock, 1s, [&] { return stop_by_.has_value(); });
    }
}

Result<Receipt> SpooledSink::deliver(const Chunk& chunk) {
    if (!chunk.is_on_disk) return outlet_->deliver(chunk);
    Chunk whole = chunk;
    const Status loaded = files_.load(whole);
    if (loaded) return outlet_->deliver(whole);
    spdlog::error("{} rows are lost from the spool of {}: {}", chunk.rows, config_.name, loaded.error().text());
    return Receipt{chunk.rows};
}

uint64_t SpooledSink::last_number() const {
    const std::scoped_lock lock(mutex_);
    return queue_.back().number;
}

Chunk SpooledSink::copy_of(uint64_t number) const {
    std::unique_lock lock(mutex_);
    Chunk chunk = queue_.at(number - queue_.front().number);
    lock.unlock();
    if (chunk.is_on_disk && !files_.load(chunk)) chunk.lines.clear();
    return chunk;
}

void SpooledSink::set_fault(const std::string& fault) {
    // What follows a colon may be a server's own words, and differ at each try.
    const auto kind_of = [](const std::string& text) { return text.substr(0, text.find(": ")); };
    if (kind_of(std::exchange(counts_.fault, fault)) == kind_of(fault)) return;
    if (fault.empty())
        spdlog::info("{} can be written again", config_.place());
    else
        spdlog::error("cannot write {}: {}; rows wait for it", config_.place(), fault);
}

void SpooledSink::count_rows(Chunk& chunk, uint64_t rows, uint64_t refused, uint64_t withheld) {
    rows = std::min(rows, chunk.rows - chunk.counted);
    withheld = std::min(withheld, chunk.rows - chunk.counted - rows);
    const uint64_t lost = std::min(refused, rows);
    chunk.counted += rows + withheld;
    counts_.unrevised.withheld += withheld;
    counts_.lost += lost;
    counts_.written += rows - lost;
    counts_.queued -= rows + withheld;
}

void SpooledSink::settle(const Result<Receipt>& receipt) {
    changed_.notify_all();
    if (!receipt) return set_fault(receipt.error().message);
    // An outlet that is still narrowing down a refusal has not got through.
    if (receipt->parts == 0 && receipt->refused == 0 && !receipt->is_whole) return;
    set_fault(receipt->obstacle);
    counts_.overwritten += receipt->overwritten;
    if (!receipt->refusal.empty()) counts_.refusal = receipt->refusal;
    const auto [number, first_part] = receipt->ahead.value_or(std::pair(queue_.front().number, uint64_t{0}));
    Chunk& chunk = queue_.at(number - queue_.front().number);
    count_rows(chunk, receipt->rows, receipt->refused, receipt->withheld);
    if (receipt->rows == 0) chunk.refused += receipt->refused;
    if (receipt->ahead) {
        for (uint64_t part = 0; part < receipt->parts; ++part)
            chunk.done_ahead.insert(receipt->scattered.empty() ? first_part + part : receipt->scattered[part]);
        return;
    }
    chunk.parts_done += receipt->parts;
    if (!receipt->is_whole) return;
    count_rows(chunk, chunk.rows, chunk.refused);
    counts_.bytes += chunk.bytes;
    queued_bytes_ -= chunk.bytes;
    bytes_in_memory_ -= chunk.lines.size();
    queue_.pop_front();
    before_front_.reset();
}

SavedSink SpooledSink::save() {
    const std::scoped_lock lock(mutex_);
    pass_unlogged(unlogged_.size());
    // A file that did not exist could not be told from one that is put there later.
    if (std::error_code ignored;
        !config_.file.empty() && !queue_.empty() && !std::filesystem::exists(config_.file, ignored))
        std::ignore = Descriptor(config_.file, O_WRONLY | O_CREAT).is_open();
    saved_mark_ = FileMark::end_of(config_.file);
    if (before_front_) saved_mark_.size = before_front_->inode == saved_mark_.inode ? before_front_->size : 0;
    return {counts_.written,
            counts_.lost,
            counts_.bytes,
            next_number_,
            {queue_.begin(), queue_.end()},
            saved_mark_,
            stop_by_ && !before_front_,
            counts_.unrevised,
            snapshot_of({"outlet"}, *outlet_),
            counts_.overwritten};
}

void SpooledSink::restore(const SavedSink& saved) {
    counts_ = {saved.written, 0, saved.lost, saved.bytes, "", saved.unrevised, saved.overwritten};
    if (!saved.outlet.empty()) std::ignore = restore_from(saved.outlet, {"outlet"}, *outlet_);
    next_number_ = saved.next_number;
    queue_.assign(saved.waiting.begin(), saved.waiting.end());
    for (const Chunk& chunk : queue_) {
        counts_.queued += chunk.rows - chunk.counted;
        queued_bytes_ += chunk.bytes;
        bytes_in_memory_ += chunk.lines.size();
    }
}

bool SpooledSink::has_moved() const {
    const FileMark now = FileMark::end_of(config_.file);
    return now.inode != saved_mark_.inode || now.size < saved_mark_.size ||
           (saved_mark_.size == 0 && now.size > 0 && counts().fault.empty());
}

}  // namespace decant
