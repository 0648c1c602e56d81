// The two sides of an accepted connection: its socket, and what talks over it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace decant {

// No call blocks, and none calls back into the session.
class Link {
public:
    virtual ~Link() = default;

    // The caller bounds the queue, by looking at `unsent`.
    virtual void send(std::string_view bytes) = 0;
    [[nodiscard]] virtual size_t unsent() const = 0;
    [[nodiscard]] virtual size_t unsent_by_all() const = 0;
    // Closes once all is sent.
    virtual void finish() = 0;
    // Closes now.
    virtual void abort() = 0;
    virtual void pause_reading(bool paused) = 0;
    // From now on its unread input keeps a feed from counting as silent.
    virtual void carry_readings() = 0;
    // The memory that the session now takes for input that is not yet whole. It counts against the `InputBudget`.
    virtual void hold(size_t bytes) = 0;
    [[nodiscard]] virtual const std::string& peer() const = 0;
};

// Owned by its link.
class Session {
public:
    virtual ~Session() = default;

    virtual void receive(std::string_view bytes) = 0;
    // The peer may still be reading.
    virtual void end_of_input() = 0;
    // The `InputBudget` is spent: the session must free what it holds at once, tell its peer why, and close.
    virtual void shed(const std::string& why) = 0;
    // The queue, which had backed up, is empty again.
    virtual void caught_up() {}
    // Is called every second, and after a reload: the session may have run out of time, or of rights.
    virtual void review() {}
};

// Sends an error as the control socket words it, and closes. The message must need no escapes in JSON.
inline void turn_away(Link& link, const std::string& code, const std::string& message) {
    link.send(R"({"ok":false,"error":{"code":")" + code + R"(","message":")" + message + "\"}}\n");
    link.finish();
}

using SessionMaker = std::function<std::shared_ptr<Session>(Link&)>;

}  // namespace decant
