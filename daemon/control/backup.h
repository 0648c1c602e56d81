// BACKUP: the files of the state folder, as they were at one moment, on their way to a client.
#pragma once

#include <chrono>

#include "daemon/control/statements.h"
#include "daemon/net/link.h"

namespace decant {

class BackupSender : public std::enable_shared_from_this<BackupSender> {
public:
    // Answers the statement. If the answer is no, the result is null and the connection takes more statements.
    static std::shared_ptr<BackupSender> start(ControlHost& host, Link& link);

    BackupSender(ControlHost& host, Link& link) : host_(host), link_(link) {}

    // Call when the link has caught up.
    void resume();
    // Call every second.
    void review();

private:
    using Clock = std::chrono::steady_clock;

    Result<Json> open();
    void send_piece();
    void release();

    ControlHost& host_;
    Link& link_;
    std::shared_ptr<void> history_hold_;
    std::vector<BackupFile> files_;
    size_t next_ = 0;
    uint64_t offset_ = 0;  // In the next file.
    bool is_due_ = false;
    Clock::time_point sent_at_;
};

}  // namespace decant
