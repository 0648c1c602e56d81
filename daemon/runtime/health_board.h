// Turns what streams and queries notice into the rows of sys.health: one for each kind of trouble, however many queries
// see it and however often, and one when the last trouble of that column is over.
#pragma once

#include <map>
#include <set>

#include "daemon/runtime/reject_counts.h"

namespace decant {

constexpr std::string_view health_stream = "sys.health";
constexpr std::string_view health_statement =
    "CREATE STREAM sys.health (stream KEY, sensor KEY, column KEY, event TEXT, detail TEXT, query TEXT, "
    "ongoing BOOL, seen INT) LATENESS 0;";

// Its keys, with commas between them.
std::string sensor_name(std::string_view key);

class HealthBoard {
public:
    // `wall` is `min_time` if there is no wall clock.
    void post(std::vector<RejectQueue::Notice> notices, Time wall, Batch& rows);
    // A query has stopped, or a stream has gone.
    void withdraw(const std::string& name);
    [[nodiscard]] bool is_outvoted(const std::string& stream, std::string_view key, const std::string& column) const;
    void persist(Archive& archive) { archive(troubles_, last_shifts_, newest_, forgotten_); }

private:
    using Subject = std::tuple<std::string, std::string, std::string>;  // Stream, key and column.

    // From when it is first told, until `recovered` is.
    struct Trouble {
        std::set<std::string> finders;  // Who still sees it: queries, or no name for the stream.
        std::set<HealthEvent> told;
        uint64_t forgotten = 0;  // Its place among the forgotten, while the sensor is away.

        void persist(Archive& archive) { archive(finders, told, forgotten); }
    };

    // False if it is no news.
    bool take(const RejectQueue::Notice& notice);
    void forget(const RejectQueue::Notice& notice);
    void post_one(const RejectQueue::Notice& notice, Time wall, Batch& rows);
    // The columns that were in trouble when this sensor was forgotten.
    std::vector<std::string> welcome_back(const RejectQueue::Notice& notice);

    std::map<Subject, Trouble> troubles_;
    std::map<Subject, Time> last_shifts_;
    Time newest_ = min_time;
    uint64_t forgotten_ = 0;
};

}  // namespace decant
