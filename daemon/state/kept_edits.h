// What clients have inserted into tables and deleted from them. It outlasts changes of a table's file and statement.
#pragma once

#include "daemon/runtime/runtime.h"
#include "daemon/state/state_folder.h"

namespace decant {

class KeptEdits final : public ExecutorObserver {
public:
    void load(const KeptObjects& objects);
    void store(KeptObjects& objects) const;
    // Makes them again in a runtime that has just created the tables. `waiting` names those that could not be created.
    void redo(Runtime& draft, const std::set<std::string>& waiting);
    // It hears of this runtime's edits from now on, and must not go before that takes its last statement.
    void follow(Runtime& live);

private:
    void after(const Command& command) override;
    void on_reshape_begin() override { is_reshaping_ = true; }
    void on_reshape_end() override { is_reshaping_ = false; }

    const Dataflow* live_ = nullptr;
    std::map<std::string, ClientEdits> by_table_;  // By name, in small letters.
    bool is_reshaping_ = false;
};

}  // namespace decant
