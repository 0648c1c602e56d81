// Streams whose readings are shared out between daemons. The daemon's own runtime holds their definitions and sees none
// of their readings: those go to the parts, which follow it.
#pragma once

#include "daemon/partition/part.h"

namespace decant {

class Sharing {
public:
    // Fails if the input is known not to be split by these keys.
    using KeyCheck = std::function<Status(const std::vector<std::string>& keys)>;

    explicit Sharing(Runtime& whole) : whole_(whole) { whole.share(*this); }
    Sharing(const Sharing&) = delete;
    Sharing& operator=(const Sharing&) = delete;
    ~Sharing() = default;

    // They need not exist yet.
    void set_streams(const std::vector<std::string>& names);
    void check_keys_with(const std::string& stream, KeyCheck check) { streams_.at(stream) = std::move(check); }
    [[nodiscard]] bool is_shared(std::string_view stream) const { return streams_.contains(stream); }
    // Is it such a stream, or a query of one?
    [[nodiscard]] bool runs_in_parts(const std::string& name) const;

    // The stream must exist. `saved` may be null. The part leaves by being destroyed.
    std::shared_ptr<Part> make_part(const std::string& stream, const SavedPart* saved);
    [[nodiscard]] std::vector<const Runtime*> runtimes_with(const std::string& name) const;

    // The rest is for the runtime.
    [[nodiscard]] Status allows(const std::vector<Command>& commands) const;
    void before(const Command& command);
    void after(const Command& command);
    // Between these two the parts are left alone, and then they change in one step.
    void start_reshaping() { is_reshaping_ = true; }
    void end_reshaping();
    void follow_sinks();
    void subscribe(const command::Tail& tail, const std::shared_ptr<Subscriber>& subscriber);

private:
    [[nodiscard]] std::vector<std::shared_ptr<Part>> parts() const;
    void follow_definitions();

    Runtime& whole_;
    ByName<KeyCheck> streams_;
    std::vector<std::weak_ptr<Part>> parts_;
    std::vector<Follower> followers_;
    bool is_reshaping_ = false;
};

}  // namespace decant
