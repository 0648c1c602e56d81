// A daemon's history: it keeps the readings of its streams and the rows of its queries, and shares out the time for
// revising and reading them. docs/internals/history.md has the design.
#pragma once

#include "daemon/history/query_history.h"
#include "daemon/history/reader.h"
#include "daemon/runtime/runtime.h"

namespace decant::history {

class Keeper final : public Past, private ExecutorObserver {
public:
    // The runtime must outlive it, have no objects yet, and take no input after it has gone.
    Keeper(const std::filesystem::path& folder, Runtime& runtime);
    Keeper(const Keeper&) = delete;
    Keeper& operator=(const Keeper&) = delete;
    ~Keeper() override;

    // After recovery, which opens the store only if there was a checkpoint.
    Status open() { return store_.is_open() ? Ok{} : store_.open(); }
    // Call twenty times a second. It takes a quarter of that time at most.
    void tick();
    // Gives readers their next rows. True if it would give more at once.
    bool read_on();
    Result<std::shared_ptr<void>> hold() { return store_.hold(); }
    // Is called when a reader has joined that `read_on` must serve.
    std::function<void()> on_reader;

    [[nodiscard]] std::string save() override;
    Status restore(std::string_view saved) override;
    void redo(const PastEvent& event) override;
    void prepare_reshape(const Names& going, const Catalog& wanted) override;
    [[nodiscard]] bool goes_on(const std::string& name) const override;
    [[nodiscard]] bool keeps_alerts(const std::string& name) const override { return healths_.contains(name); }
    void catch_up(const std::string& object, Duration patience) override;
    [[nodiscard]] bool keeps(const std::string& name) const override;
    void export_rows(const command::Export& request, const std::shared_ptr<Subscriber>& subscriber,
                     std::function<void(const Status&)> done) override;
    void tail(const command::Export& request, const std::shared_ptr<Subscriber>& subscriber,
              std::function<void(const Status&)> done) override;
    [[nodiscard]] std::vector<std::string> beyond_reach(const command::EditTable& edit) const override;
    [[nodiscard]] PastFigures figures(const std::string& name) const override;
    [[nodiscard]] Status status() const override { return store_.status(); }

private:
    using Clock = std::chrono::steady_clock;
    using Succession = QueryHistory::Succession;

    [[nodiscard]] Status check(const std::vector<Command>& commands) const override;
    void before(const Command& command) override;
    void after(const Command& command) override;
    void on_reshape_end() override { record({PastEvent::Kind::end_reshape}); }

    // Logs the event, and then has it happen.
    void record(const PastEvent& event);
    // Gives the event that says what goes on of this stream.
    [[nodiscard]] std::optional<PastEvent::Kind> succession_to(const StreamSpec& before, const Catalog& wanted) const;
    void add_stream(const std::string& name);
    void add_queries(const command::CreateQueries& create);
    void drop(const std::string& name);
    void discard(const std::string& name);
    void link(const std::string& name);
    [[nodiscard]] Streams streams_of(const Chain& chain) const;
    // `decided` has the queries above that are replaced too, and `unlike` those of them whose values change.
    [[nodiscard]] Succession succession_to(const std::shared_ptr<const QuerySpec>& next, const Catalog& wanted,
                                           const ByName<Succession>& decided, Names& unlike) const;

    void step(const std::string& name, QueryHistory& query);
    [[nodiscard]] bool has_waiting_reader(const std::string& name) const;
    void revise_for(Clock::duration time);
    void tend();
    void age();
    size_t bytes_in_memory();
    void for_each_shelf(const std::function<void(Shelf&)>& action);

    void add_reader(const command::Export& request, const std::shared_ptr<Subscriber>& subscriber,
                    std::function<void(const Status&)> done, bool is_tail);
    bool serve(RowReader& reader);

    Dataflow& dataflow_;
    Executor& executor_;
    Store store_;
    ByName<std::unique_ptr<StreamHistory>> streams_;
    ByName<std::unique_ptr<QueryHistory>> queries_;
    // During a reshape: the objects whose rows stay, and the clocks of the streams that go on.
    Names staying_;
    ByName<std::string> clocks_;
    ByName<std::string> healths_;  // Of those whose columns stay too.
    ByName<Time> dropped_;         // Where the rows of some dropped queries ended. Their sinks may get a successor's.

    std::vector<std::shared_ptr<RowReader>> readers_;
    std::string last_served_;  // Queries take turns.
    ByName<Time> expiries_;    // Where each history began, a checkpoint ago.
    Clock::duration overrun_{};
    Clock::time_point tended_at_;
    Clock::time_point aged_at_ = Clock::now();
};

}  // namespace decant::history
