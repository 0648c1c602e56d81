// A set of a chain's partitions.
#pragma once

#include <set>

#include "engine/data/batch.h"

namespace decant::history {

struct Partitions {
    bool is_all_but = false;
    std::set<std::string> named;

    [[nodiscard]] bool contains(const std::string& partition) const { return named.contains(partition) != is_all_but; }
    [[nodiscard]] bool empty() const { return !is_all_but && named.empty(); }
    [[nodiscard]] bool meets(const Partitions& other) const {
        if (is_all_but) return other.is_all_but || other.meets(*this);
        return std::ranges::any_of(named, [&](const std::string& partition) { return other.contains(partition); });
    }
    // `other` is all, or names its partitions.
    void remove(const Partitions& other) {
        if (other.is_all_but)
            *this = {};
        else if (is_all_but)
            named.insert(other.named.begin(), other.named.end());
        else
            std::erase_if(named, [&](const std::string& partition) { return other.contains(partition); });
    }
    void persist(Archive& archive) { archive(1, is_all_but, 2, named); }
};

// Remembers an answer for each sensor of the batches that it is asked about.
class SensorMemo {
public:
    // Call before asking about the rows of a batch.
    void follow(const std::shared_ptr<KeyTable>& table) {
        if (table != table_ || table->generation() != generation_) answers_.clear();
        table_ = table;
        generation_ = table->generation();
        answers_.resize(table->id_bound(), Answer::not_asked);
    }
    bool holds_for(SensorId sensor, const auto& ask) {
        if (answers_[sensor] == Answer::not_asked)
            answers_[sensor] = ask(table_->key(sensor)) ? Answer::yes : Answer::no;
        return answers_[sensor] == Answer::yes;
    }

private:
    enum class Answer : uint8_t { not_asked, no, yes };

    std::shared_ptr<KeyTable> table_;
    uint64_t generation_ = 0;
    std::vector<Answer> answers_;
};

}  // namespace decant::history
