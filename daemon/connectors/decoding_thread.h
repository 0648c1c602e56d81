// Decodes the bytes of some connections, while the daemon's own thread cleans the rows that came before them. All its
// functions are for the daemon's thread.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "daemon/net/network.h"
#include "daemon/runtime/backlog_gatherer.h"

namespace decant {

class DecodingThread final : private DecodeTarget, public std::enable_shared_from_this<DecodingThread> {
public:
    // The arguments must outlive the thread.
    DecodingThread(Network& network, Dataflow& dataflow, BacklogGatherer& gatherer);

    class Client;

    [[nodiscard]] bool is_busy() const { return !jobs_.empty(); }
    // Waits until no more than so many reads are left that the dataflow has not had.
    void catch_up(size_t left = 0);

private:
    struct Job {
        Client* client;
        std::string bytes;
        ByName<std::shared_ptr<const StreamSpec>> streams;
        Time arrival;
        std::string refusal;
        size_t held_bytes = 0;                         // By the decoder, after the job.
        std::vector<std::function<void()>> results{};  // What the daemon's thread is to do with the rows.
    };

    // The two threads cannot share a table of keys, so the daemon's has a copy that follows the decoder's.
    struct Stream {
        explicit Stream(const std::shared_ptr<const StreamSpec>& spec) : builder(spec) {}

        RowBuilder builder;
        std::shared_ptr<KeyTable> original;
        std::shared_ptr<KeyTable> copy;
        size_t keys_sent = 0;
        size_t ignored_sent = 0;
    };

    // Empty `bytes` mean the end of the input, which a `refusal` has cut short.
    void submit(Client& client, std::string_view bytes, const std::string& refusal = {});
    void work(const std::stop_token& stop);
    void decode(Job& job);

    RowBuilder* builder(std::string_view stream) override;
    void take(const RowBuilder& builder, const Batch& rows) override;
    void reject_line(std::string_view stream, const Problem& problem, std::string_view raw) override;
    void pass_on(const std::string& sink, const Unmatched& messages) override;
    [[nodiscard]] Time arrival() const override { return job_->arrival; }

    Network& network_;
    Dataflow& dataflow_;
    BacklogGatherer& gatherer_;
    // The streams and the job belong to whichever thread is decoding.
    ByName<Stream> streams_;
    Job* job_ = nullptr;

    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::deque<Job> jobs_;  // Only the daemon's thread adds and removes them.
    size_t decoded_ = 0;    // How many jobs at the front have been decoded.
    std::jthread thread_;
};

// Gives each connection a decoder: on the threads in turn, or with none on the daemon's own.
class DecodingThreads {
public:
    DecodingThreads(size_t count, Network& network, Dataflow& dataflow);

    std::shared_ptr<Session> make_session(DecodeOptions options, Link& link);
    [[nodiscard]] bool is_busy() const { return std::ranges::any_of(threads_, &DecodingThread::is_busy); }
    void catch_up() {
        for (const auto& thread : threads_) thread->catch_up();
        gatherer.release_all();
    }

    Backlogs backlogs;
    BacklogGatherer gatherer{backlogs};  // For datagrams too.

private:
    Dataflow& dataflow_;
    std::vector<std::shared_ptr<DecodingThread>> threads_;
    size_t connections_ = 0;
};

}  // namespace decant
