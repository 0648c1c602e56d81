#pragma once

#include "engine/data/reject.h"
#include "engine/exec/flow.h"

namespace decant {

// Passes rejects on, and tells `readers` of those that a limit has caused.
class LossReporter final : public RowRejects {
public:
    LossReporter(RowRejects& rejects, Receiver& readers) : rejects_(rejects), readers_(readers) {}

    void reject(Reason reason, const std::function<std::string()>& detail, const Schema& schema, const Batch& batch,
                size_t row) override {
        rejects_.reject(reason, detail, schema, batch, row);
        if (reason == Reason::limit) readers_.lose(Loss::of_row(batch, row));
    }

private:
    RowRejects& rejects_;
    Receiver& readers_;
};

}  // namespace decant
