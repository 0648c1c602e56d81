// Readings that `decant send` has decoded, and passes on as JSON under their declared names.
#pragma once

#include "daemon/runtime/runtime.h"

namespace decant {

class Feed final : private DecodeTarget {
public:
    // The stream must exist.
    Feed(Runtime& runtime, const std::string& stream);

    void receive(std::string_view bytes);
    // Fails if the stream was dropped on the way.
    Status finish();

private:
    RowBuilder* builder(std::string_view stream) override;
    void take(const RowBuilder& builder, const Batch& rows) override { runtime_.take(builder, rows); }
    void reject_line(std::string_view stream, const Problem& problem, std::string_view raw) override {
        runtime_.reject_line(stream, problem, raw);
    }
    [[nodiscard]] Time arrival() const override { return runtime_.arrival(); }

    Runtime& runtime_;
    std::shared_ptr<const StreamSpec> stream_;
    RowBuilder builder_;
    std::unique_ptr<Decoder> decoder_;
};

}  // namespace decant
