// One step of a running pipeline. It reads no clock, takes no lock, and keeps all that it remembers in `persist`.
#pragma once

#include <optional>

#include "engine/base/settable_limits.h"
#include "engine/data/reject.h"
#include "engine/exec/flow.h"
#include "engine/exec/worker_pool.h"
#include "engine/plan/parameters.h"
#include "engine/quality/audit.h"
#include "engine/quality/level.h"

namespace decant {

struct OperatorContext {
    const Parameters& parameters;
    Level level;
    Duration forget_after;
    RowRejects& rejects;
    std::shared_ptr<KeyTable> keys;  // The keys of the rows that come in.
    Audit* audit = nullptr;          // Null if nobody will read it.
};

// Tells a pipeline that the event under way has taken too long. Stages that make much work of few rows ask it.
class Brake {
public:
    virtual ~Brake() = default;
    // Once true, it stays so until the event ends. If that event is progress, it must be told again later.
    virtual bool is_on() = 0;
};

// Rejects a row because the settable limit of this name is reached.
inline void reject_over_limit(RowRejects& rejects, const Schema& schema, const Batch& batch, size_t row,
                              std::string_view limit) {
    if (batch.kept(row)) rejects.reject(Reason::limit, [&] { return limit_reached(limit); }, schema, batch, row);
}

class Operator {
public:
    Operator() = default;
    Operator(const Operator&) = delete;
    Operator& operator=(const Operator&) = delete;
    virtual ~Operator() = default;

    // May change values and states in place, but hands the batch back with the columns and keys that it came with.
    virtual void push(Batch& batch) = 0;
    virtual void advance(const Progress& progress) { next().advance(progress); }
    virtual void lose(const Loss& loss) { next().lose(loss); }
    // New parameters take effect at the next window boundary.
    virtual void apply(const Parameters& /*parameters*/) {}
    // The operator may share its work among the pool, which outlives it.
    virtual void use_workers(WorkerPool& /*pool*/) {}
    // Work on another thread may have ended.
    virtual void poll() {}
    virtual void persist(Archive& /*archive*/) {}

    // Nothing, if this operator takes rows of any age and leaves their time alone.
    [[nodiscard]] virtual std::optional<Time> oldest_usable() const { return std::nullopt; }
    // Set if the rows that leave have other keys than those that come in.
    [[nodiscard]] virtual std::shared_ptr<KeyTable> new_keys() const { return nullptr; }

    // Where the rows of the stage's branch go, if it has one.
    [[nodiscard]] virtual Receiver* second_input() { return nullptr; }

    void connect(Operator& next) { next_ = &next; }
    // The brake outlives the operator's last event.
    void use_brake(Brake& brake) { brake_ = &brake; }

protected:
    Operator& next() { return *next_; }
    // Hands on the rows gathered so far, and empties the batch for more.
    void emit(Batch& gathered) {
        if (gathered.empty()) return;
        next().push(gathered);
        gathered.clear();
    }
    // Rejects a row at a limit, and tells the windows that would have had it.
    void lose_row(RowRejects& rejects, const Schema& schema, const Batch& batch, size_t row, std::string_view limit) {
        reject_over_limit(rejects, schema, batch, row, limit);
        if (batch.kept(row)) lose(Loss::of_row(batch, row));
    }
    [[nodiscard]] bool must_stop() const { return brake_ != nullptr && brake_->is_on(); }

private:
    Operator* next_ = nullptr;
    Brake* brake_ = nullptr;
};

// Rejects a row that reaches a stage after the stage has closed its time.
inline void reject_late(RowRejects& rejects, const Schema& schema, const Batch& batch, size_t row, Time usable_from) {
    if (!batch.kept(row)) return;
    const auto detail = [&] { return "the query has closed the time before " + time_text(usable_from); };
    rejects.reject(Reason::late, detail, schema, batch, row);
}

}  // namespace decant
