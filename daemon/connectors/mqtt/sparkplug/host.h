// Follows the edge nodes as a Sparkplug host application does: through births, data and deaths.
#pragma once

#include "daemon/connectors/mqtt/sparkplug/births.h"
#include "daemon/connectors/mqtt/sparkplug/row_maker.h"

namespace decant::sparkplug {

// Fails unless the topic brings all messages of its nodes, as their sequence numbers need.
Status check_topic(std::string_view pattern);

class Host {
public:
    struct Options {
        std::string source;  // The same after a restart.
        std::string pattern;
        bool asks_for_births = true;
    };
    struct Counts {
        uint64_t gaps = 0;
        uint64_t unknown_aliases = 0;
        uint64_t rebirths = 0;
    };

    // The target must outlive it.
    Host(Options options, const DecodeOptions& decode, DecodeTarget& target, const SourceOffsets& stored);

    // The message was not published before `sent`, on this machine's clock.
    void take(const std::string& topic, std::string_view bytes, Time sent);
    [[nodiscard]] bool has_overdue() const;
    // Gives up waiting for the births that have not come in time.
    void release_overdue();
    // Commit these together with the readings.
    void store(SourceOffsets& changes);
    // The topics of the nodes that are to get a `rebirth_request`.
    std::vector<std::string> take_requests() { return std::exchange(requests_, {}); }

    [[nodiscard]] const Counts& counts() const { return counts_; }
    [[nodiscard]] const RowMaker::Counts& value_counts() const { return rows_.counts(); }

private:
    struct Origin {
        std::string group;
        std::string edge;
        std::string device;
        std::string type;

        static std::optional<Origin> of(std::string_view topic);
        [[nodiscard]] std::string node() const { return group + '/' + edge; }
        [[nodiscard]] std::string topic() const;
    };
    // A gap may hide a birth with other aliases, so a device's data waits until a new birth confirms them.
    struct Doubt {
        Origin data;
        std::map<std::string, std::string> payloads{};  // By their keys among the offsets, which keep their order.
    };

    void take_birth(const Origin& from, Node& node, Payload payload);
    void take_data(const Origin& from, Node& node, Payload payload, std::string_view bytes);
    void take_death(const Origin& from, Node& node, const Payload& payload, Time sent);
    void check_sequence(const Origin& from, Node& node, const Payload& payload);
    // False if it may not, or not yet again.
    bool ask_for_birth(const Origin& from, Node& node);
    // With `newer`, only the aliases that it has too are trusted.
    void release(const std::string& device_topic, const Birth* newer);
    void use(const Origin& from, Payload payload, Device& device, const Birth* newer = nullptr);
    // Notes a reading that is not historical, and dates it after a death that it follows. False if it is a repeat.
    bool admit(const Origin& from, Device& device, Reading& reading, uint64_t payload_ms);
    void pass(const Origin& from, std::vector<Reading> readings);
    void reject(const std::string& topic, Reason reason, const std::string& detail, std::string_view raw = {});

    Options options_;
    std::string stream_;
    DecodeTarget& target_;
    RowMaker rows_;
    Births births_;
    std::string held_prefix_;
    std::map<std::string, Doubt> doubts_;               // By the topic of the device's data.
    std::multimap<Time, std::string> doubt_deadlines_;  // Those topics.
    size_t held_bytes_ = 0;
    uint64_t held_number_ = 0;
    SourceOffsets held_changes_;
    std::vector<std::string> requests_;
    Counts counts_;
};

}  // namespace decant::sparkplug
