// The daemon: a runtime, with its sources, its sinks and its state folder.
#pragma once

#include "daemon/connectors/source_set.h"
#include "daemon/history/keeper.h"
#include "daemon/setup.h"
#include "daemon/state/backup_files.h"
#include "daemon/state/catalog_store.h"
#include "daemon/state/checkpointer.h"

namespace decant {

Time time_of_day();

class Daemon final : private ControlHost {
public:
    explicit Daemon(DaemonConfig config);

    // Listens, and recovers. Nothing is read before `serve`.
    Status start(Setup setup);
    // A failure changes nothing.
    Status reload(Setup setup);
    // Until SIGTERM or SIGINT. Then it reads what has arrived, keeps or closes every window, and sends what is queued.
    void serve();

    Runtime& runtime() { return runtime_; }
    Network& network() { return *network_; }
    [[nodiscard]] Json source_rows() const override { return sources_.report(); }

private:
    RuntimeOptions runtime_options();
    void adopt(Setup& setup, bool recovered);
    void tick();
    void serve_history_readers();
    void note_state_fault(const Status& stored);

    [[nodiscard]] Status state_status() const override { return checkpointer_ ? checkpointer_->status() : Ok{}; }
    [[nodiscard]] Status intake_status() const override;
    void post(std::function<void()> then) override { network_->post(std::move(then)); }
    Result<std::vector<BackupFile>> backup_files() override { return open_backup_files(config_.state); }
    Result<std::shared_ptr<void>> hold_history() override { return history_->hold(); }
    void on_room() override { serve_history_readers(); }
    Status probe_state() override;
    Status keep(std::string_view script) override;
    Status checkpoint() override;
    void when_synced(std::function<void(const Status&)> then) override;
    void when_durable(std::function<void()> then) override;
    void catch_up() override { sources_.catch_up(); }
    [[nodiscard]] std::vector<const Dataflow*> parts_with(const std::string& name) const override {
        return sharing_.parts_with(name);
    }
    [[nodiscard]] Json sink_rows() const override { return sinks_.report(); }
    [[nodiscard]] Json durability() const override;

    DaemonConfig config_;
    Sinks sinks_;
    JobThread fitting_thread_{{"models", limits::training_cells, limits::kept_fits / 2}};
    TuningThread tuning_thread_;
    CatalogStore catalog_store_;
    std::vector<std::function<void()>> awaiting_repair_;  // The callbacks of `when_durable`, during a fault.
    Time replayed_wall_ = min_time;
    Runtime runtime_;
    std::unique_ptr<history::Keeper> history_;  // Null with `state: none`.
    bool is_serving_readers_ = false;
    Sharing sharing_{runtime_};
    std::unique_ptr<Checkpointer> checkpointer_;
    ControlContext control_{runtime_, sharing_, *this};
    std::unique_ptr<Network> network_ = Network::make();
    SourceHost source_host_{
        runtime_.dataflow, *network_, control_, sinks_, {config_.workers / 2, *network_, runtime_.dataflow}};
    SourceSet sources_{source_host_};
};

}  // namespace decant
