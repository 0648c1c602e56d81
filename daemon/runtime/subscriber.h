// Where the rows of a query or a stream go: a tail, a sink, a file.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace decant {

// Called on the runtime's thread. In a daemon no call may block: what cannot be taken is missed, and counted.
class Subscriber {
public:
    virtual ~Subscriber() = default;

    [[nodiscard]] virtual bool has_room() const { return true; }
    // For rows that can wait: it has room to spare.
    [[nodiscard]] virtual bool wants_more() const { return has_room(); }
    // `header` belongs before the lines, unless it has been written already.
    virtual void write(const std::string& header, std::string_view lines, size_t rows) = 0;
    virtual void miss(size_t /*rows*/) {}
    // It overwrites rows, and so still has these withdrawn rows, and the old values of rows that now lack them.
    virtual void cannot_erase(size_t /*withdrawn*/, size_t /*blanked*/) {}
    // The query or stream that it follows has been dropped.
    virtual void end() {}
};

}  // namespace decant
