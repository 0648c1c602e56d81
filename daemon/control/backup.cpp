#include "daemon/control/backup.h"

#include <spdlog/spdlog.h>

#include "daemon/io/state_files.h"

namespace decant {

std::shared_ptr<BackupSender> BackupSender::start(ControlHost& host, Link& link) {
    auto sender = std::make_shared<BackupSender>(host, link);
    const Result<Json> listed = sender->open();
    link.send(line_of(listed ? Json{{"ok", true}, {"files", *listed}} : failure(listed.error())));
    if (!listed) return nullptr;
    sender->sent_at_ = Clock::now();
    sender->resume();
    return sender;
}

Result<Json> BackupSender::open() {
    host_.catch_up();
    DECANT_TRY(host_.checkpoint());
    DECANT_LET(hold, host_.hold_history());
    history_hold_ = std::move(hold);
    DECANT_LET(files, host_.backup_files());
    files_ = std::move(files);
    Json listed = Json::array();
    for (const BackupFile& file : files_) listed.push_back({{"name", file.name}, {"bytes", file.bytes}});
    return listed;
}

// Each piece has a turn of its own, so that a fast client holds up no readings.
void BackupSender::resume() {
    if (files_.empty() || link_.unsent() > 0 || std::exchange(is_due_, true)) return;
    host_.post([alive = weak_from_this()] {
        const auto sender = alive.lock();
        if (!sender) return;
        sender->is_due_ = false;
        if (!sender->files_.empty()) sender->send_piece();
        sender->resume();
    });
}

void BackupSender::send_piece() {
    constexpr uint64_t piece_bytes = 262'144;
    BackupFile& file = files_[next_];
    const size_t wanted = std::min(piece_bytes, file.bytes - offset_);
    const std::string piece =
        file.file.is_open() ? file.file.read_at(offset_, wanted) : file.content.substr(offset_, wanted);
    if (piece.empty() && wanted > 0) {
        spdlog::error("the backup for {} has failed: {} cannot be read", link_.peer(), file.name);
        release();
        return link_.abort();
    }
    link_.send(piece);
    sent_at_ = Clock::now();
    offset_ += piece.size();
    if (offset_ < file.bytes) return;
    if (file.name == history_file_name) history_hold_.reset();
    file = {};
    offset_ = 0;
    if (++next_ < files_.size()) return;
    link_.send(line_of({{"_end", files_.size()}}));
    release();
    link_.finish();
}

// While it waits, the history's journal grows and removed files keep their room.
void BackupSender::review() {
    constexpr std::chrono::seconds patience{60};
    if (files_.empty() || Clock::now() - sent_at_ < patience) return;
    spdlog::warn("the backup for {} is given up, since it has stopped reading", link_.peer());
    release();
    link_.abort();
}

void BackupSender::release() {
    files_.clear();
    history_hold_.reset();
}

}  // namespace decant
