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

Daemon::Daemon(DaemonConfig config)
    : config_(std::move(config)),
      sinks_(config_.state),
      tuning_thread_(config_.tuning.cpu_share),
      runtime_(runtime_options()) {}

RuntimeOptions Daemon::runtime_options() {
    return {
        .read_file = [this](const std::string& path) { return read_confined(config_.data, config_.own_paths(), path); },
        .wall = [this] { return replayed_wall_ != min_time ? replayed_wall_ : time_of_day(); },
        .tuning_thread = &tuning_thread_,
        .mirror_bytes = config_.tuning.memory_bytes,
        .fitting_thread = &fitting_thread_,
        .write_file =
            [this](const std::vector<NewFile>& files) {
                return write_confined(config_.data, config_.own_paths(), files);
            },
        .is_daemon = true,
        .workers = config_.workers};
}

Status Daemon::start(Setup setup) {
    if (!config_.state.empty()) DECANT_TRY(catalog_store_.open(config_.state));
    allow_many_sockets();
    DECANT_TRY(sources_.open(config_));
    sinks_.add(config_.sinks);
    sharing_.set_sinks(sinks_.for_runtime());
    if (!config_.state.empty()) {
        history_ = std::make_unique<history::Keeper>(config_.state, runtime_);
        history_->on_reader = [this] { serve_history_readers(); };
        DECANT_LET(recovered, recover_from(config_.state, runtime_, sinks_, replayed_wall_));
        DECANT_TRY(history_->open());
        checkpointer_ = std::make_unique<Checkpointer>(config_.state, recovered, runtime_, sinks_,
                                                       [this] { return catalog_store_.repair(runtime_.dataflow); });
        std::ignore = checkpointer_->checkpoint();  // A failure has been logged, and `tick` tries again.
        source_host_.state_id = checkpointer_->identity();
        network_->every(store_interval, [this] { note_state_fault(catalog_store_.store(runtime_.dataflow)); });
    }
    network_->hold_readings_while([this] { return !intake_status(); });
    adopt(setup, true);
    network_->every(tick_interval, [this] { tick(); });
    // The allocator would keep the most that it has ever needed.
    network_->every(10 * second, [] { malloc_trim(0); });
    network_->every(second, [this] { network_->review_sessions(); });
    return Ok{};
}

void Daemon::tick() {
    sources_.tick();
    // Senders that are made to wait are not silent.
    runtime_.dataflow.tick(!intake_status() || sources_.has_backlog());
    if (history_) history_->tick();
    if (checkpointer_) checkpointer_->tick();
    if (state_status())
        for (std::function<void()>& then : std::exchange(awaiting_repair_, {})) when_durable(std::move(then));
}

// Each step has a turn of its own, so that an export holds up no readings.
void Daemon::serve_history_readers() {
    if (!history_ || std::exchange(is_serving_readers_, true)) return;
    network_->post([this] {
        is_serving_readers_ = false;
        if (history_->read_on()) serve_history_readers();
    });
}

Status Daemon::reload(Setup setup) {
    if (setup.config.state != config_.state || setup.config.limits != config_.limits ||
        setup.config.workers != config_.workers)
        return Error{"needs_restart", "state, limits and workers change only at a start"};
    // Nothing can fail after this.
    DECANT_TRY(sources_.open(setup.config));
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
    sources_.stop_dropped();
    sharing_.set_streams(config_.shared_streams);
    note_state_fault(catalog_store_.adopt(setup.scripts, *setup.draft, runtime_, recovered));
    if (history_) history_->catch_up("", Past::brief_wait);
    sources_.start_added();
    sinks_.keep_only(config_.sinks);
    sharing_.set_sinks(sinks_.for_runtime());
    if (checkpointer_) std::ignore = checkpointer_->checkpoint();
}

void Daemon::serve() {
    network_->run();
    spdlog::info("stopping");
    sources_.stop();
    // Before a flush, which would fit models on segments that are not full.
    note_state_fault(catalog_store_.store(runtime_.dataflow));
    if (!checkpoint()) runtime_.dataflow.flush_all();
    network_->close_all();
    sinks_.stop();
    sinks_.report_losses(static_cast<bool>(checkpoint()));
}

Status Daemon::intake_status() const {
    DECANT_TRY(state_status());
    DECANT_TRY(runtime_.dataflow.memory_status());
    return sharing_.memory_status();
}

Status Daemon::probe_state() {
    if (state_status()) note_state_fault(catalog_store_.probe());
    return state_status() ? Ok{} : checkpoint();
}

Status Daemon::keep(std::string_view script) {
    const Result<bool> has_changed = catalog_store_.keep(runtime_.dataflow, script);
    if (has_changed) return *has_changed && checkpointer_ ? checkpointer_->sync() : Ok{};
    note_state_fault(has_changed.error());
    return has_changed.error();
}

Status Daemon::checkpoint() {
    return checkpointer_ ? checkpointer_->checkpoint() : ControlHost::checkpoint();
}

void Daemon::when_synced(std::function<void(const Status&)> then) {
    // The callback is moved on, so that what it holds is released on the daemon's thread.
    auto post = [this, then = std::move(then)](const Status& synced) mutable {
        network_->post([call = std::move(then), synced] { call(synced); });
    };
    return checkpointer_ ? checkpointer_->when_synced(std::move(post)) : post(Ok{});
}

void Daemon::when_durable(std::function<void()> then) {
    when_synced([this, then = std::move(then)](const Status& synced) {
        return synced ? then() : awaiting_repair_.push_back(then);
    });
}

void Daemon::note_state_fault(const Status& stored) {
    if (!stored && checkpointer_) checkpointer_->fail(stored.error());
}

Json Daemon::durability() const {
    return checkpointer_ ? checkpointer_->report() : ControlHost::durability();
}

}  // namespace decant
