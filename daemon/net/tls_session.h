// Puts TLS between a link and its session.
#pragma once

#include <chrono>
#include <spdlog/spdlog.h>

#include "daemon/net/link.h"
#include "daemon/net/tls.h"

namespace decant {

class TlsSession final : public Session, private Link {
public:
    // `failures` counts handshakes that fail or take too long, and must outlive the session.
    TlsSession(const TlsContext& context, Link& link, const SessionMaker& make_inner, uint64_t& failures)
        : link_(link), channel_(context), failures_(failures), inner_(make_inner(*this)) {}

    void receive(std::string_view bytes) override {
        if (has_ended_) return;
        std::string plain;
        const Status taken = channel_.decrypt(bytes, plain);
        link_.send(channel_.take_output());
        // OpenSSL keeps a handshake's messages until they are whole.
        if (handshake_bytes_ > 0 || !channel_.is_established()) {
            handshake_bytes_ = channel_.is_established() ? 0 : handshake_bytes_ + bytes.size();
            link_.hold(2 * handshake_bytes_);
        }
        if (!plain.empty()) inner_->receive(plain);
        if (!taken) fail(taken.error().message);
        if (channel_.peer_has_ended()) end_of_input();
        // The channel answers some messages itself, also to a peer that never reads.
        if (link_.unsent() > limits::all_subscribers_bytes) link_.abort();
    }

    void end_of_input() override {
        if (!std::exchange(has_ended_, true)) inner_->end_of_input();
    }

    void shed(const std::string& why) override {
        if (channel_.is_established()) return inner_->shed(why);
        link_.abort();
    }

    void caught_up() override { inner_->caught_up(); }

    void review() override {
        if (!channel_.is_established() && std::chrono::steady_clock::now() > deadline_)
            fail("TLS was not set up in time");
        inner_->review();
    }

private:
    void fail(const std::string& why) {
        if (failures_++ == 0) spdlog::warn("{}: {}; SHOW SOURCES counts such connections", link_.peer(), why);
        end_of_input();
        link_.abort();
    }

    void send(std::string_view bytes) override {
        if (!channel_.is_established()) return;
        channel_.encrypt(bytes);
        link_.send(channel_.take_output());
    }

    void finish() override {
        channel_.shutdown();
        link_.send(channel_.take_output());
        link_.finish();
    }

    [[nodiscard]] size_t unsent() const override { return link_.unsent(); }
    [[nodiscard]] size_t unsent_by_all() const override { return link_.unsent_by_all(); }
    void abort() override { link_.abort(); }
    void pause_reading(bool paused) override { link_.pause_reading(paused); }
    void carry_readings() override { link_.carry_readings(); }
    void hold(size_t bytes) override { link_.hold(bytes); }
    [[nodiscard]] const std::string& peer() const override { return link_.peer(); }

    Link& link_;
    TlsChannel channel_;
    uint64_t& failures_;
    std::chrono::steady_clock::time_point deadline_ =
        std::chrono::steady_clock::now() + std::chrono::seconds(limits::greeting_seconds);
    size_t handshake_bytes_ = 0;
    bool has_ended_ = false;
    std::shared_ptr<Session> inner_;
};

}  // namespace decant
