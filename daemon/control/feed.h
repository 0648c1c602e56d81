// Readings that `decant send` has decoded, and passes on as JSON under their declared names.
#pragma once

#include "daemon/runtime/dataflow.h"

namespace decant {

class Feed final : private DataflowProxy {
public:
    // The stream must exist.
    Feed(Dataflow& dataflow, const std::string& stream);

    void receive(std::string_view bytes);
    // Fails if the stream was dropped on the way.
    Status finish();

private:
    RowBuilder* builder(std::string_view stream) override;

    std::shared_ptr<const StreamSpec> stream_;
    RowBuilder builder_;
    std::unique_ptr<Decoder> decoder_;
};

}  // namespace decant
