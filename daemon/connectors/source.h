// What a source of readings is, and what the daemon gives it. Every call comes on the daemon's thread.
#pragma once

#include <memory>

#include "daemon/connectors/decoding_thread.h"
#include "daemon/connectors/spool/sinks.h"
#include "daemon/http/session.h"

namespace decant {

// All of it outlives the sources.
struct SourceHost {
    // Calls back, later and on this thread, once all that the dataflow has been given is on the disk, however long
    // that takes. That is the time to acknowledge messages.
    void when_durable(std::function<void()> then) const { control.host.when_durable(std::move(then)); }
    // While the daemon takes no readings, a source that can leave its readings where they are should do so.
    [[nodiscard]] bool takes_readings() const { return static_cast<bool>(control.host.intake_status()); }
    // As last committed under this key, before a restart too. Empty if there is none.
    [[nodiscard]] std::string offset(const std::string& key) const {
        return dataflow.offsets().contains(key) ? dataflow.offsets().at(key) : "";
    }

    // The target for decoders. Feed them and commit offsets inside one `transaction`, and then call `publish_events`.
    Dataflow& dataflow;
    Network& network;  // A source's own threads hand their work over with `post`.
    const ControlContext& control;
    Sinks& sinks;
    DecodingThreads decoders;  // For connections.
    Tokens tokens{};
    HttpContext http{control, tokens, decoders.backlogs};
    std::string state_id{};  // Tells this daemon from others, across restarts. Empty if there is no state folder.
};

class Source;

// One item of `sources` in the config. A connector derives its own settings from it.
struct SourceSpec {
    virtual ~SourceSpec() = default;

    // Reads the files that the settings name. `decant check` calls it too, so it must touch no port.
    virtual Status load() { return Ok{}; }
    // Takes what may be refused, such as a port. The state is not recovered yet, so the dataflow is not to be used.
    [[nodiscard]] virtual Result<std::shared_ptr<Source>> open(SourceHost& host) const = 0;
    // Can the source that was opened for `running` go on under these settings?
    [[nodiscard]] virtual bool is_like(const SourceSpec& running) const = 0;

    DecodeOptions decode{};
    bool listens = false;  // Listeners come last in SHOW SOURCES, and two that are alike are both opened.
    size_t rank = 0;       // The place of its connector in the registry.
};

// After `open` it is updated and started; or only closed, if another source could not be opened.
class Source {
public:
    virtual ~Source() = default;

    // With the settings that it was opened for, and with like ones at each reload.
    virtual void update(const SourceSpec& /*spec*/) {}
    // Once the state is recovered and the streams are defined.
    virtual void start() {}
    // Every 50 ms.
    virtual void tick() {}
    // Takes in the readings that it holds, for a short time at most, so that a FLUSH covers them.
    virtual void catch_up() {}
    // While any source has readings waiting, no feed counts as silent.
    [[nodiscard]] virtual bool has_backlog() const { return false; }
    // At a reload that drops it, and at the shutdown. Its streams and the sinks are still running.
    virtual void stop() {}
    // Gives back what `open` took. It is not called at the shutdown, when the network closes all ports together.
    virtual void close() {}
    // Its row of SHOW SOURCES. The first member says where it reads from, and labels its metrics.
    [[nodiscard]] virtual Json report() const = 0;
};

// Do they read the same bytes alike?
inline bool reads_alike(const DecodeOptions& one, const DecodeOptions& other) {
    const auto way_of = [](const DecodeOptions& decode) {
        return std::tie(decode.format, decode.stream, decode.columns, decode.precision, decode.expects_records,
                        decode.selection.constants, decode.selection.unmatched);
    };
    return way_of(one) == way_of(other) && one.selection.where_text() == other.selection.where_text();
}

}  // namespace decant
