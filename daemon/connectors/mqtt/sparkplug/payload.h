// The Protocol Buffers of Sparkplug B.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/base/result.h"

namespace decant::sparkplug {

// A value that is no number, boolean or text.
struct Structure {};

struct Metric {
    std::string name{};
    std::optional<uint64_t> alias{};
    uint64_t time_ms = 0;   // Its own or the payload's. 0 if neither has one.
    uint32_t datatype = 0;  // Only a birth has to state it.
    bool is_historical = false;
    std::optional<int32_t> quality{};
    // Null is `monostate`. The datatype says what the bits of an integer mean.
    std::variant<std::monostate, uint32_t, uint64_t, float, double, bool, std::string, Structure> value{};
};

struct Payload {
    uint64_t time_ms = 0;
    std::optional<uint64_t> seq{};
    std::vector<Metric> metrics{};
};

// It may be compressed, as Eclipse Tahu does that.
Result<Payload> read_payload(std::string_view bytes);
// The payload of the NCMD that asks a node for its births.
std::string rebirth_request(uint64_t time_ms);

// One metric, as a stream is to get it.
struct Reading {
    enum class Kind : uint8_t { missing, number, boolean, text, date, bad_quality, unsupported };

    std::string metric;
    uint64_t time_ms = 0;
    Kind kind = Kind::missing;
    std::string text{};  // The value, with a date in milliseconds. For the last two kinds, what is wrong.
    bool is_historical = false;
};

bool is_scalar(uint32_t datatype);
// The metric has its name, time and datatype, as far as those are known.
Reading reading_of(const Metric& metric);

}  // namespace decant::sparkplug
