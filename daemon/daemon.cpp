#include "daemon/daemon.h"

#include <chrono>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include "daemon/connect/files.h"
#include "daemon/connect/sources.h"

namespace decant {
namespace {

constexpr Duration store_interval = 5 * second;
constexpr Duration tick_interval = 50 * millisecond;

ByName<std::shared_ptr<FileSink>> make_sinks(const Config& config) {
    ByName<std::shared_ptr<FileSink>> sinks;
    for (const SinkConfig& sink : config.sinks) sinks[sink.name] = std::make_shared<FileSink>(sink.file);
    return sinks;
}

RuntimeOptions runtime_options(const Config& config, const ByName<std::shared_ptr<FileSink>>& files,
                               TuningThread& thread, FittingThread& fitting, const Keeper& keeper) {
    ByName<Sink> sinks;
    for (const SinkConfig& sink : config.sinks) sinks[sink.name] = {sink.encode, files.at(sink.name)};
    return {std::bind_front(&Keeper::read_file, &keeper),
            time_of_day,
            sinks,
            false,
            &thread,
            config.tuning.memory_bytes,
            &fitting,
            writer_inside(config.data)};
}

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

Daemon::Daemon(Config config)
    : config_(std::move(config)),
      sinks_(make_sinks(config_)),
      tuning_thread_(config_.tuning.cpu_share),
      keeper_(files_inside(config_.data)),
      runtime_(runtime_options(config_, sinks_, tuning_thread_, fitting_thread_, keeper_)),
      control_{
          runtime_, [this](const std::string& subject) { return subject == "SINKS" ? show_sinks() : show_sources(); },
          [this] { network_.catch_up(); }, [this](std::string_view script) { return keeper_.keep(runtime_, script); }} {
}

Status Daemon::listen() {
    if (!config_.state.empty()) DECANT_TRY(keeper_.open(config_.state));
    allow_many_sockets();
    const auto make_session = [this](Link& link) { return make_control_session(control_, link); };
    DECANT_LET(control, network_.accept(config_.control, Network::Traffic::statements, make_session));
    control_port_ = control;
    spdlog::info("control on {}", control->address.text());
    for (const SourceConfig& source : config_.sources) {
        DECANT_LET(port, open_source(source, network_, runtime_));
        source_ports_.push_back(port);
        spdlog::info("readings on {}, as {}", port->address.text(), format_name(source.decode.format));
    }
    network_.every(tick_interval, [this] { runtime_.tick(network_.readings_waiting()); });
    if (!config_.state.empty()) network_.every(store_interval, [this] { store_state(); });
    return Ok{};
}

void Daemon::serve() {
    network_.run();
    spdlog::info("stopping");
    network_.close_sources();
    // Before the flush, which would fit models on segments that are not full.
    store_state();
    runtime_.flush_all();
    network_.close_all();
}

void Daemon::store_state() {
    const Status stored = keeper_.store(runtime_);
    const std::string fault = stored ? "" : stored.error().text();
    if (std::exchange(state_fault_, fault) != fault && !stored) spdlog::error("{}; the daemon goes on", fault);
}

Json Daemon::show_sources() const {
    Json rows = Json::array();
    for (size_t i = 0; i < source_ports_.size(); ++i) {
        const Network::Port& port = *source_ports_[i];
        const DecodeOptions& decode = config_.sources[i].decode;
        rows.push_back({{"listen", port.address.text()},
                        {"format", format_name(decode.format)},
                        {"stream", decode.stream.empty() ? Json() : Json(decode.stream)},
                        {"connections", port.connections},
                        {"bytes", port.bytes},
                        {"refused", port.refused},
                        {"dropped", port.dropped}});
    }
    return rows;
}

Json Daemon::show_sinks() const {
    Json rows = Json::array();
    for (const SinkConfig& sink : config_.sinks) {
        const FileSink::Counts counts = sinks_.at(sink.name)->counts();
        rows.push_back({{"name", sink.name},
                        {"to", "file:" + sink.file.string()},
                        {"written", counts.written},
                        {"queued", counts.queued},
                        {"lost", counts.lost},
                        {"fault", counts.fault.empty() ? Json() : Json(counts.fault)}});
    }
    return rows;
}

}  // namespace decant
