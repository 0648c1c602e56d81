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
    [[nodiscard]] virtual const std::string& peer() const = 0;
};

// Owned by its link.
class Session {
public:
    virtual ~Session() = default;

    virtual void receive(std::string_view bytes) = 0;
    // The peer may still be reading.
    virtual void end_of_input() = 0;
    // The queue, which had backed up, is empty again.
    virtual void caught_up() {}
    // Is called every second, and after a reload: the session may have run out of time, or of rights.
    virtual void review() {}
};

using SessionMaker = std::function<std::shared_ptr<Session>(Link&)>;

}  // namespace decant
