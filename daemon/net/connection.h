// One accepted socket. Private to network.cpp.
#pragma once

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "daemon/net/input_budget.h"
#include "daemon/net/link.h"

namespace decant {

// What the connections of a network share. With one buffer for all, an idle connection costs no memory.
struct SharedBuffers {
    static constexpr size_t read_bytes = 262'144;
    std::vector<char> buffer = std::vector<char>(read_bytes);
    size_t unsent = 0;
    InputBudget budget;
    std::function<bool()> holds_readings = [] { return false; };
};

class Connection final : public Link, public std::enable_shared_from_this<Connection> {
public:
    using Socket = boost::asio::generic::stream_protocol::socket;

    // `received` counts bytes. `on_closed` is called from the event loop. `on_shed` gives the reason to tell the peer.
    Connection(Socket socket, std::string peer, SharedBuffers& shared, uint64_t& received,
               std::function<void()> on_closed, std::function<std::string(const Link&)> on_shed)
        : socket_(std::move(socket)),
          peer_(std::move(peer)),
          shared_(shared),
          received_(received),
          on_closed_(std::move(on_closed)),
          share_(shared.budget, [this, reason = std::move(on_shed)] { session_->shed(reason(*this)); }) {}

    void start(std::shared_ptr<Session> session) {
        session_ = std::move(session);
        wait_for_input();
    }

    void send(std::string_view bytes) override {
        if (!socket_.is_open()) return;
        if (queue_.empty()) bytes.remove_prefix(write_some(bytes));
        if (bytes.empty() || !socket_.is_open()) return;
        if (queue_.empty()) wait_for_room();
        if (queue_.empty() || queue_.back().size() >= chunk_bytes) queue_.emplace_back();
        queue_.back() += bytes;
        unsent_ += bytes.size();
        shared_.unsent += bytes.size();
    }

    [[nodiscard]] size_t unsent() const override { return unsent_; }
    [[nodiscard]] size_t unsent_by_all() const override { return shared_.unsent; }
    [[nodiscard]] const std::string& peer() const override { return peer_; }
    void carry_readings() override { carries_readings_ = true; }
    void hold(size_t bytes) override { share_.set(bytes); }

    void finish() override {
        finishing_ = true;
        if (queue_.empty()) abort();
    }

    void abort() override {
        if (!socket_.is_open()) return;
        ErrorCode ignored;
        std::ignore = socket_.close(ignored);
        shared_.unsent -= std::exchange(unsent_, 0);
        queue_.clear();
        boost::asio::post(socket_.get_executor(), [self = shared_from_this()] {
            self->end_input();
            self->on_closed_();
        });
    }
    void review() {
        if (socket_.is_open()) session_->review();
        wait_for_input();
    }

    void pause_reading(bool paused) override {
        paused_ = paused;
        wait_for_input();
    }

    [[nodiscard]] bool awaits_readings() const { return carries_readings_ && !input_ended_ && socket_.is_open(); }
    [[nodiscard]] int descriptor() { return socket_.native_handle(); }

    // False if there was nothing to read.
    bool read_once() {
        if (input_ended_ || !socket_.is_open() || is_held()) return false;
        ErrorCode error;
        const size_t size = socket_.read_some(boost::asio::buffer(shared_.buffer), error);
        if (error == boost::asio::error::would_block) return false;
        if (error) {
            end_input();
            if (error == boost::asio::error::eof)
                wait_for_hang_up();
            else
                abort();
            return false;
        }
        received_ += size;
        session_->receive({shared_.buffer.data(), size});
        shared_.budget.enforce();
        return true;
    }

    void end_input() {
        if (!std::exchange(input_ended_, true)) session_->end_of_input();
    }

private:
    using ErrorCode = boost::system::error_code;
    static constexpr size_t chunk_bytes = 65'536;

    [[nodiscard]] bool is_held() const { return carries_readings_ && shared_.holds_readings(); }

    void wait_for_input() {
        if (paused_ || is_held() || input_ended_ || !socket_.is_open() || std::exchange(waiting_for_input_, true))
            return;
        socket_.async_wait(Socket::wait_read, [self = shared_from_this()](const ErrorCode& /*error*/) {
            self->waiting_for_input_ = false;
            if (!self->paused_) self->read_once();
            self->wait_for_input();
        });
    }

    void wait_for_hang_up() {
        if (!socket_.is_open()) return;
        socket_.async_wait(Socket::wait_error,
                           [self = shared_from_this()](const ErrorCode& /*error*/) { self->abort(); });
    }

    void wait_for_room() {
        socket_.async_wait(Socket::wait_write,
                           [self = shared_from_this()](const ErrorCode& /*error*/) { self->write_queue(); });
    }

    void write_queue() {
        while (!queue_.empty()) {
            const size_t written = write_some(std::string_view(queue_.front()).substr(front_sent_));
            if (!socket_.is_open()) return;
            unsent_ -= written;
            shared_.unsent -= written;
            front_sent_ += written;
            if (front_sent_ < queue_.front().size()) return wait_for_room();
            queue_.pop_front();
            front_sent_ = 0;
        }
        if (socket_.is_open()) session_->caught_up();
        if (finishing_) finish();
    }

    size_t write_some(std::string_view bytes) {
        ErrorCode error;
        const size_t written = socket_.write_some(boost::asio::buffer(bytes), error);
        if (error && error != boost::asio::error::would_block) abort();
        return written;
    }

    Socket socket_;
    std::string peer_;
    SharedBuffers& shared_;
    uint64_t& received_;
    std::function<void()> on_closed_;
    InputBudget::Share share_;
    std::shared_ptr<Session> session_;
    std::deque<std::string> queue_;
    size_t front_sent_ = 0;
    size_t unsent_ = 0;
    bool carries_readings_ = false;
    bool paused_ = false;
    bool waiting_for_input_ = false;
    bool input_ended_ = false;
    bool finishing_ = false;
};

}  // namespace decant
