// Hands the flow of a stream or a query to everything that reads it.
#pragma once

#include <algorithm>
#include <vector>

#include "daemon/runtime/recent_rows.h"
#include "engine/exec/flow.h"

namespace decant {

class Fanout final : public Receiver {
public:
    explicit Fanout(bool keeps_recent_rows) : keeps_recent_rows_(keeps_recent_rows) {}

    // The reader must be removed before it is destroyed. A new one starts at the present time.
    void add(Receiver& reader, bool is_new) {
        readers_.push_back(&reader);
        if (is_new) reader.advance(progress_);
    }
    void remove(Receiver& reader) { std::erase(readers_, &reader); }
    // The observer gets everything too, but has no say in what is late.
    void set_observer(Receiver* observer) { observer_ = observer; }

    // For rows that a history keeps.
    void keep_no_recent_rows() {
        keeps_recent_rows_ = false;
        recent_ = {};
        recent_.start_late();
    }

    [[nodiscard]] bool has_readers() const { return !readers_.empty(); }
    [[nodiscard]] const Progress& progress() const { return progress_; }

    [[nodiscard]] const RecentRows& recent() const { return recent_; }

    void persist(Archive& archive) {
        archive(1, progress_);
        if (archive.reading()) recent_.start_late();
    }

    void push(const Batch& batch) override {
        if (keeps_recent_rows_) recent_.add(batch);
        if (observer_ != nullptr) observer_->push(batch);
        for (Receiver* reader : readers_) reader->push(batch);
    }

    void advance(const Progress& progress) override {
        if (progress.sweep) recent_.take_own_keys();
        progress_ = progress;
        progress_.flush = progress_.last = progress_.sweep = false;
        if (observer_ != nullptr) observer_->advance(progress);
        for (Receiver* reader : readers_) reader->advance(progress);
    }

    void lose(const Loss& loss) override {
        for (Receiver* reader : readers_) reader->lose(loss);
    }

    [[nodiscard]] Time oldest_usable() const override {
        Time oldest = readers_.empty() ? min_time : max_time;
        for (const Receiver* reader : readers_) oldest = std::min(oldest, reader->oldest_usable());
        return oldest;
    }

    [[nodiscard]] Time next_call() const override {
        Time call = max_time;
        for (const Receiver* reader : readers_) call = std::min(call, reader->next_call());
        return call;
    }

private:
    std::vector<Receiver*> readers_;
    Receiver* observer_ = nullptr;
    Progress progress_;
    bool keeps_recent_rows_;
    RecentRows recent_;
};

}  // namespace decant
