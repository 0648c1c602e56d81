#include "daemon/daemon.h"

#include <chrono>
#include <malloc.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include "daemon/io/files.h"

namespace decant {
namespace {

constexpr Duration store_interval = 5 * second;
constexpr Duration tick_interval = 50 * millisecond;
constexpr Duration scan_interval = 200 * millisecond;

// The usual soft limit is hardly more than one port's connections.
void allow_many_sockets() {
    rlimit descriptors{};
    if (getrlimit(RLIMIT_NOFILE, &descriptors) != 0) return;
    descriptors.rlim_cur = descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &descriptors);
}

}  // namespace

Time time_of_day() {
    return std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
}

Daemon::Daemon(const Config& config)
    : config_(config),
      sinks_(config.state),
      tuning_thread_(config.tuning.cpu_share),
      runtime_(runtime_options()),
      listeners_(network_, control_),
      brokers_(network_, control_),
      topics_({network_, control_, sharing_, sinks_}),
      watches_(network_, runtime_.dataflow) {}

RuntimeOptions Daemon::runtime_options() {
    return {
        .read_file = [this](const std::string& path) { return files_inside(config_.data, config_.own_paths())(path); },
        .wall = [this] { return replayed_wall_ != min_time ? replayed_wall_ : time_of_day(); },
        .tuning_thread = &tuning_thread_,
        .mirror_bytes = config_.tuning.memory_bytes,
        .fitting_thread = &fitting_thread_,
        .write_file =
            [this](const std::string& path, std::string_view content) {
                return writer_inside(config_.data, config_.own_paths())(path, content);
            },
        .is_daemon = true,
        .workers = config_.workers};
}

Status Daemon::start(Setup setup) {
    if (!config_.state.empty()) DECANT_TRY(catalog_store_.open(config_.state));
    allow_many_sockets();
    DECANT_TRY(listeners_.follow(config_));
    sinks_.add(config_.sinks);
    sharing_.set_sinks(sinks_.for_runtime());
    if (!config_.state.empty()) {
        DECANT_LET(recovered, Checkpointer::recover(config_.state, runtime_, sinks_, replayed_wall_));
        checkpointer_ = std::move(recovered);
        network_.every(store_interval, [this] { note_state(catalog_store_.store(runtime_.dataflow)); });
    }
    adopt(setup, true);
    network_.every(tick_interval, [this] {
        topics_.tick();
        runtime_.dataflow.tick(network_.readings_waiting() || brokers_.readings_waiting() ||
                               topics_.readings_waiting() || watches_.readings_waiting());
        if (checkpointer_) checkpointer_->tick();
    });
    network_.every(scan_interval, [this] { watches_.scan(); });
    // The allocator would keep the most that it has ever needed.
    network_.every(10 * second, [] { malloc_trim(0); });
    network_.every(second, [this] { network_.review_sessions(); });
    return Ok{};
}

Status Daemon::reload(Setup setup) {
    if (setup.config.state != config_.state || setup.config.limits != config_.limits ||
        setup.config.workers != config_.workers)
        return Error{"needs_restart", "state, limits and workers change only at a start"};
    // Nothing can fail after this.
    DECANT_TRY(listeners_.follow(setup.config));
    config_ = setup.config;
    tuning_thread_.set_share(config_.tuning.cpu_share);
    runtime_.dataflow.share_mirror_bytes(config_.tuning.memory_bytes);
    sinks_.add(config_.sinks);
    sharing_.set_sinks(sinks_.for_runtime());
    // A new sink needs its mark before any row is written to it.
    if (checkpointer_) std::ignore = checkpointer_->checkpoint();
    adopt(setup, false);
    return Ok{};
}

void Daemon::adopt(Setup& setup, bool recovered) {
    sinks_.start();
    topics_.keep_only(config_.topics);
    sharing_.set_streams(config_.shared_streams());
    note_state(catalog_store_.adopt(setup.scripts, *setup.draft, runtime_, recovered));
    brokers_.follow(config_, checkpointer_ ? checkpointer_->identity() : "");
    topics_.add(config_.topics);
    sinks_.keep_only(config_.sinks);
    sharing_.set_sinks(sinks_.for_runtime());
    if (checkpointer_) std::ignore = checkpointer_->checkpoint();
    watches_.follow(config_.watches);
}

void Daemon::serve() {
    network_.run();
    spdlog::info("stopping");
    brokers_.close();
    topics_.keep_only({});
    watches_.scan();
    watches_.follow({});
    network_.close_sources();
    // Before a flush, which would fit models on segments that are not full.
    note_state(catalog_store_.store(runtime_.dataflow));
    if (!checkpoint()) runtime_.dataflow.flush_all();
    network_.close_all();
    sinks_.stop();
    sinks_.report_losses(static_cast<bool>(checkpoint()));
}

Status Daemon::keep(std::string_view script) {
    DECANT_LET(has_changed, catalog_store_.keep(runtime_.dataflow, script));
    // The catalog has the statement, whether or not the log can be written.
    if (has_changed && checkpointer_) std::ignore = checkpointer_->sync();
    return Ok{};
}

Status Daemon::checkpoint() {
    return checkpointer_ ? checkpointer_->checkpoint() : ControlHost::checkpoint();
}

void Daemon::when_durable(std::function<void()> then) {
    if (!checkpointer_) return network_.post(std::move(then));
    checkpointer_->when_synced([this, then = std::move(then)]() mutable { network_.post(std::move(then)); });
}

void Daemon::note_state(const Status& stored) {
    const std::string fault = stored ? "" : stored.error().text();
    if (std::exchange(state_fault_, fault) != fault && !stored) spdlog::error("{}; the daemon goes on", fault);
}

void Daemon::catch_up() {
    network_.catch_up();
    topics_.catch_up();
}

Json Daemon::source_rows() const {
    Json rows = brokers_.report();
    for (const Json& more : {topics_.report(), watches_.report(), listeners_.report()})
        rows.insert(rows.end(), more.begin(), more.end());
    return rows;
}

Json Daemon::durability() const {
    return checkpointer_ ? checkpointer_->report() : ControlHost::durability();
}

}  // namespace decant
