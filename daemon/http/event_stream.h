// GET /tail/NAME and GET /tails: one tail, or several on one connection, as server-sent events.
#pragma once

#include "daemon/control/statements.h"
#include "daemon/http/messages.h"
#include "daemon/http/row_sieve.h"
#include "daemon/net/link.h"

namespace decant {

constexpr std::string_view tail_path = "/tail/";

struct TailRequest {
    std::string event;  // Empty for a tail that is alone.
    command::Tail tail;
    RowChoice choice;
};

Result<std::vector<TailRequest>> tails_of(const HttpMessage& request, const Runtime& runtime);

class EventTail;

// The rows flow for as long as it lives. The context and the link must outlive it.
class EventStream {
public:
    EventStream(const ControlContext& context, Link& link, const std::vector<TailRequest>& requests);

    // The link has sent all that it had.
    void caught_up();

private:
    ControlHost& host_;
    std::vector<std::shared_ptr<EventTail>> tails_;
};

}  // namespace decant
