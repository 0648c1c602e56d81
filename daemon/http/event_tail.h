// A tail as server-sent events.
#pragma once

#include "daemon/control/tail.h"
#include "engine/base/text.h"

namespace decant {

// Its rows are JSON, so each is one line.
class EventTail final : public Tail {
public:
    using Tail::Tail;

private:
    void send(std::string_view lines) override {
        std::string events;
        for (const std::string_view line : split(trim(lines), '\n'))
            events.append(line.starts_with(R"({"_gap":)") ? "event: gap\ndata: " : "data: ").append(line) += "\n\n";
        Tail::send(events);
    }
};

}  // namespace decant
