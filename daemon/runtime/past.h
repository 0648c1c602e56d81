// What a runtime asks of its history, which only a daemon with a state folder has.
#pragma once

#include <optional>
#include <set>

#include "daemon/runtime/subscriber.h"
#include "lang/binder.h"

namespace decant {

using Names = std::set<std::string, NameOrder>;

// Something that the history has done at a moment of its own choosing, and that a log must repeat.
struct PastEvent {
    // Stored: add to the end only.
    enum class Kind : uint8_t { step, reprocess, warm, carry_over, keep_rows, end_reshape };

    Kind kind = Kind::step;
    std::string name{};
    Time from = min_time;
    Time to = max_time;

    void persist(Archive& archive) { archive(1, kind, 2, name, 3, from, 4, to); }
};

// What SHOW tells of the history of a stream or a query.
struct PastFigures {
    struct Reprocess {
        Time from;
        Time to;
        double progress;
    };

    Time oldest = max_time;      // Its first row, or `max_time` if it has none.
    Time whole_from = max_time;  // No row since this time is missing.
    uint64_t bytes = 0;
    uint64_t revised = 0;
    bool is_revising = false;
    std::optional<Reprocess> reprocess{};
};

class Past {
public:
    // How long a change waits for its queries to be warmed. The rest of that work is done between readings.
    static constexpr Duration brief_wait = 200 * millisecond;

    virtual ~Past() = default;

    // For a checkpoint. `restore` comes once the objects have been restored.
    [[nodiscard]] virtual std::string save() = 0;
    virtual Status restore(std::string_view saved) = 0;
    virtual void redo(const PastEvent& event) = 0;

    // These objects are about to be dropped, and those that are wanted created anew.
    virtual void prepare_reshape(const Names& going, const Catalog& wanted) = 0;
    // Such a stream or query goes on in its successor, so its windows must stay open.
    [[nodiscard]] virtual bool goes_on(const std::string& name) const = 0;

    // The stream's successor goes on with its alerts.
    [[nodiscard]] virtual bool keeps_alerts(const std::string& name) const = 0;

    // Works at once, for so long at most, on what waits for this stream or query and for their readers. With an empty
    // name it warms the queries that have been replaced.
    virtual void catch_up(const std::string& object, Duration patience) = 0;

    [[nodiscard]] virtual bool keeps(const std::string& name) const = 0;
    // For an object that it keeps. The subscriber gets the rows as fast as it has room for them, and then `done` is
    // called, unless the subscriber has been destroyed.
    virtual void export_rows(const command::Export& request, const std::shared_ptr<Subscriber>& subscriber,
                             std::function<void(const Status&)> done) = 0;
    // The queries that have given rows which the edit bears on, and which can no longer be worked out again.
    [[nodiscard]] virtual std::vector<std::string> beyond_reach(const command::EditTable& edit) const = 0;
    [[nodiscard]] virtual PastFigures figures(const std::string& name) const = 0;
    // Fails while the store takes no writes, and after it has lost rows.
    [[nodiscard]] virtual Status status() const = 0;
    // Like `export_rows`, but it misses no row that comes meanwhile. So `done` can subscribe to the present.
    virtual void tail(const command::Export& request, const std::shared_ptr<Subscriber>& subscriber,
                      std::function<void(const Status&)> done) = 0;
};

}  // namespace decant
