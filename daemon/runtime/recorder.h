// Is told of every event that changes a runtime, so that they can be played again.
#pragma once

#include "engine/ingest/decoder.h"
#include "lang/catalog.h"

namespace decant {

// What sources must remember in step with the readings.
using SourceOffsets = std::map<std::string, std::string>;

class Recorder {
public:
    virtual ~Recorder() = default;

    virtual void readings(std::string_view stream, const Batch& batch, Time wall) = 0;
    virtual void bad_line(std::string_view stream, const Problem& problem, std::string_view raw, Time wall) = 0;
    virtual void passing_on(std::string_view sink, const Unmatched& messages, Time wall) = 0;
    virtual void notes(const SourceOffsets& changes, Time wall) = 0;
    // After a crash all the events that it causes are there, or none.
    virtual void together(const std::function<void()>& action, Time wall) = 0;
    virtual void tick(Time wall, bool input_waiting) = 0;
    virtual void creation(const Definition& definition, Time wall) = 0;
    virtual void drop(std::string_view name, Time wall) = 0;
    virtual void flush(std::string_view stream, Time wall) = 0;
    virtual void swap_of(std::string_view query, const std::vector<double>& parameters, Time wall) = 0;
};

}  // namespace decant
