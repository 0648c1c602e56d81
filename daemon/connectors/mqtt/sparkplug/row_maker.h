// Makes the readings of one message into rows: one for each time, or in the long form one for each metric.
#pragma once

#include "daemon/connectors/mqtt/sparkplug/payload.h"
#include "engine/ingest/decoder.h"

namespace decant::sparkplug {

class RowMaker final : private Decoder {
public:
    struct Counts {
        uint64_t bad_quality = 0;
        uint64_t unsupported = 0;
    };

    RowMaker(DecodeOptions options, DecodeTarget& target) : Decoder(std::move(options), target) {}

    void take(const std::string& topic, Labels labels, std::vector<Reading> readings);
    // Does the metric go to a column of PULSES?
    bool is_pulses(std::string_view metric);
    [[nodiscard]] const Counts& counts() const { return counts_; }

private:
    void decode(std::string_view /*line*/) override {}

    // Takes readings of one time.
    void add_row(std::span<const Reading> readings, bool is_long);
    // True if the stream has a place for it.
    bool offer(RowBuilder& builder, std::string_view name, const Reading& reading);

    Counts counts_;
    std::list<std::string> dates_;  // Those of the row, as text.
};

}  // namespace decant::sparkplug
