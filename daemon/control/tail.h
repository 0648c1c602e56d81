// Rows on their way to a client. One that cannot keep up is told how many it missed.
#pragma once

#include "daemon/net/link.h"
#include "daemon/runtime/subscriber.h"
#include "engine/base/limits.h"

namespace decant {

class Tail : public Subscriber {
public:
    explicit Tail(Link& link) : link_(link) {}

    [[nodiscard]] bool has_room() const override {
        const bool crowded = link_.unsent_by_all() >= limits::all_subscribers_bytes;
        return link_.unsent() < (crowded ? limits::crowded_subscriber_bytes : limits::subscriber_bytes);
    }

    [[nodiscard]] bool wants_more() const override { return link_.unsent() < limits::crowded_subscriber_bytes; }

    void write(const std::string& header, std::string_view lines, size_t /*rows*/) override {
        report_gap();
        if (header != header_) send(header_ = header);
        if (!lines.empty()) send(lines);
    }

    void miss(size_t rows) override { missed_ += rows; }
    void end() override { link_.finish(); }

    void report_gap() {
        if (missed_ > 0) send(R"({"_gap":)" + std::to_string(std::exchange(missed_, 0)) + "}\n");
    }

protected:
    virtual void send(std::string_view lines) { link_.send(lines); }

private:
    Link& link_;
    std::string header_;
    uint64_t missed_ = 0;
};

}  // namespace decant
