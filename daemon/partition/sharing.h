// Streams whose readings are shared out between daemons. It wraps the daemon's own runtime, the whole, which holds
// their definitions and sees none of their readings: those go to the parts, which follow it.
#pragma once

#include "daemon/partition/part.h"

namespace decant {

class Sharing final : private ExecutorObserver {
public:
    // Fails if the input is known not to be split by these keys.
    using KeyCheck = std::function<Status(const std::vector<std::string>& keys)>;

    // `whole` must outlive it, and take no statement after it has gone.
    explicit Sharing(Runtime& whole) : whole_(whole) { whole.executor.observers.push_back(this); }
    Sharing(const Sharing&) = delete;
    Sharing& operator=(const Sharing&) = delete;

    // Each stream with what shares it out, as messages are to name that. The streams need not exist yet.
    void set_streams(const ByName<std::string>& sharers);
    void check_keys_with(const std::string& stream, KeyCheck check) { streams_.at(stream).check = std::move(check); }

    // The stream must exist. `saved` may be null. The part leaves by being destroyed.
    Result<std::shared_ptr<Part>> make_part(const std::string& stream, const SavedPart* saved);
    // The dataflows of the parts that run this stream or query.
    [[nodiscard]] std::vector<const Dataflow*> parts_with(const std::string& name) const;
    // An error while the queries of any part hold too much.
    [[nodiscard]] Status memory_status() const;

    // Like the methods of Subscriptions, but for the whole and its parts together.
    void set_sinks(ByName<Sink> sinks);
    void subscribe(const command::Tail& tail, const std::shared_ptr<Subscriber>& subscriber);
    [[nodiscard]] std::optional<Time> start_of(const command::Tail& tail) const;
    // Are all rows of the stream or query from this time on still kept here?
    [[nodiscard]] bool has_rows_since(const std::string& name, Time time) const;

private:
    struct SharedStream {
        std::string sharer;
        KeyCheck check;
    };

    [[nodiscard]] Status check(const std::vector<Command>& commands) const override;
    void before(const Command& command) override;
    void after(const Command& command) override;
    // During a reshape the parts are left alone, and then they change in one step.
    void on_reshape_begin() override { is_reshaping_ = true; }
    void on_reshape_end() override;

    [[nodiscard]] Status check_sinks(const Command& command, const Catalog& catalog) const;
    [[nodiscard]] Error refusal(const std::string& stream, const Error& why) const;
    [[nodiscard]] std::vector<std::shared_ptr<Part>> parts() const;
    void follow_definitions();

    Runtime& whole_;
    ByName<SharedStream> streams_;
    std::vector<std::weak_ptr<Part>> parts_;
    std::vector<SharedTail> tails_;
    bool is_reshaping_ = false;
};

}  // namespace decant
