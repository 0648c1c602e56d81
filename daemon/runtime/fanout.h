// Hands the flow of a stream or a query to everything that reads it.
#pragma once

#include <algorithm>
#include <vector>

#include "engine/exec/flow.h"

namespace decant {

class Fanout final : public Receiver {
public:
    // The reader starts at the present time, and must be removed before it is destroyed.
    void add(Receiver& reader) {
        readers_.push_back(&reader);
        reader.advance(progress_);
    }
    void remove(Receiver& reader) { std::erase(readers_, &reader); }
    // Gets everything too, but has no say in what is late.
    void set_observer(Receiver* observer) { observer_ = observer; }

    [[nodiscard]] bool has_readers() const { return !readers_.empty(); }
    [[nodiscard]] const Progress& progress() const { return progress_; }

    void push(const Batch& batch) override {
        if (observer_ != nullptr) observer_->push(batch);
        for (Receiver* reader : readers_) reader->push(batch);
    }

    void advance(const Progress& progress) override {
        progress_ = progress;
        progress_.flush = progress_.last = progress_.sweep = false;
        if (observer_ != nullptr) observer_->advance(progress);
        for (Receiver* reader : readers_) reader->advance(progress);
    }

    [[nodiscard]] Time oldest_usable() const override {
        Time oldest = readers_.empty() ? dawn : doomsday;
        for (const Receiver* reader : readers_) oldest = std::min(oldest, reader->oldest_usable());
        return oldest;
    }

    [[nodiscard]] Time next_call() const override {
        Time call = doomsday;
        for (const Receiver* reader : readers_) call = std::min(call, reader->next_call());
        return call;
    }

private:
    std::vector<Receiver*> readers_;
    Receiver* observer_ = nullptr;
    Progress progress_;
};

}  // namespace decant
