// The daemon's side of `decant tune --follow`. The other process keeps asking for rounds, which shows that it is alive.
#pragma once

#include <chrono>
#include <deque>

#include "daemon/follow/messages.h"
#include "daemon/runtime/dataflow.h"

namespace decant::follow {

class FollowerLink final : public RemoteSearch {
public:
    // The dataflow must outlive it.
    FollowerLink(Dataflow& dataflow, std::string peer);
    FollowerLink(const FollowerLink&) = delete;
    FollowerLink& operator=(const FollowerLink&) = delete;
    ~FollowerLink() override;

    // Takes a `Request` in hex digits, and gives a `Reply` in bytes.
    Result<std::string> exchange(std::string_view digits);
    // Call every second.
    void review();

    [[nodiscard]] bool serves(const QuerySpec& query) const override;
    void take(const std::shared_ptr<const QuerySpec>& query, const std::shared_ptr<TuningJob>& job) override;
    [[nodiscard]] const std::string& name() const override { return peer_; }

private:
    struct Round {
        uint64_t id;
        std::shared_ptr<const QuerySpec> query;
        std::weak_ptr<TuningJob> job;
        bool is_sent = false;
    };
    // What the other process has of one query.
    struct Sent {
        std::weak_ptr<const QuerySpec> query;
        std::map<std::weak_ptr<const Slice>, uint64_t, std::owner_less<>> slices;
    };

    void take_answer(Answer answer);
    // False if the reply is full before the round is in it.
    bool add_round(const Round& round, const RoundInput& input, Reply& reply, size_t& bytes);
    void run_here(const Round& round) const;
    void give_up();

    Dataflow& dataflow_;
    std::string peer_;
    std::vector<std::string> queries_;
    bool is_alive_ = false;
    std::chrono::steady_clock::time_point heard_;
    std::deque<Round> rounds_;
    ByName<Sent> sent_;
    uint64_t next_id_ = 0;
};

}  // namespace decant::follow
