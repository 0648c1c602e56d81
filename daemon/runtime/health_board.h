// Turns what streams and queries notice into the rows of sys.health: one for each kind of trouble, however many queries
// see it and however often, and one when the last trouble of that column is over.
#pragma once

#include <map>
#include <set>

#include "daemon/runtime/event_queue.h"

namespace decant {

class HealthBoard {
public:
    // `wall` is `min_time` if there is no wall clock.
    void post(std::vector<SensorNotice> notices, Time wall, Batch& rows);
    // Forgets what a query that has stopped, or a stream that has gone, has found.
    void withdraw(const std::string& name);
    // The open alert on this column, or with none on any of the sensor's. It leaves out the `silent` and `stuck` of the
    // stream itself, which are for its Health to tell.
    [[nodiscard]] std::optional<HealthEvent> alert_on(const std::string& stream, std::string_view key,
                                                      std::optional<std::string_view> column = {}) const;
    void persist(Archive& archive) { archive(1, troubles_, 2, last_shifts_, 3, newest_, 4, forgotten_); }

private:
    using Subject = std::tuple<std::string, std::string, std::string>;  // Stream, key and column.

    // Lasts from the first row about a subject until its `recovered` row.
    struct Trouble {
        std::set<std::string> finders;  // Who still sees it: queries, or no name for the stream.
        std::set<HealthEvent> told;
        uint64_t forgotten = 0;  // While the sensor is forgotten: the count of forgotten sensors when it went.
        std::map<std::string, HealthEvent> findings;  // What each finder last said. Older state lacks it.

        [[nodiscard]] std::optional<HealthEvent> alert() const;
        void persist(Archive& archive) { archive(1, finders, 2, told, 3, forgotten, 4, findings); }
    };

    // Returns whether the notice is news, and so makes a row.
    bool take(const SensorNotice& notice);
    void forget(const SensorNotice& notice);
    void post_one(const SensorNotice& notice, Time wall, Batch& rows);
    // The columns that were in trouble when this sensor was forgotten.
    std::vector<std::string> reinstate(const SensorNotice& notice);

    std::map<Subject, Trouble> troubles_;
    std::map<Subject, Time> last_shifts_;
    Time newest_ = min_time;
    uint64_t forgotten_ = 0;
};

}  // namespace decant
