// decant demo: a daemon, five simulated thermometers of which four go wrong, and the cleaned stream beside them.
#include <fmt/format.h>
#include <map>
#include <random>
#include <spdlog/spdlog.h>

#include "daemon/cli/commands.h"
#include "daemon/cli/console.h"
#include "daemon/daemon.h"
#include "engine/formats/format.h"

namespace decant {
namespace {

constexpr std::string_view script =
    R"(CREATE STREAM motes (ts TIME, mote KEY, temp REAL ACCURACY 0.3) EVERY 200ms LATENESS 200ms;
CREATE QUERY room AS
FROM   motes
POINT  temp BETWEEN -10 AND 50
SMOOTH median(temp) AS temp OVER 1s
MERGE  median(temp) AS temp REJECT OUTLIERS;
)";

// More to look at in the console.
constexpr std::string_view further_queries =
    R"(CREATE QUERY mended AS FROM motes SMOOTH temp USING auto MERGE temp USING auto
VIRTUALIZE cause(temp) AS temp_cause;
CREATE QUERY tuned AS FROM motes WHERE mote = 'sound' SMOOTH avg(temp) AS temp OVER AUTO(400ms TO 10s)
REQUIRE confidence(temp) <= 0.15;)";

constexpr Duration period = 200 * millisecond;
constexpr std::array<std::string_view, 5> motes{"sound", "spikes", "drifts", "sticks", "dies"};

// Three of the faults begin after the sensors have had time to show how they behave. They end every three minutes.
class Room {
public:
    static double truth(double at_s) { return 21 + (1.5 * std::sin(at_s / 4)); }

    // Null if the sensor says nothing.
    double read(std::string_view mote, double at_s) {
        const double in_cycle_s = std::fmod(at_s, 180);
        const double reading = truth(at_s) + noise_(random_);
        if (mote == "spikes" && std::bernoulli_distribution(0.12)(random_))
            return std::bernoulli_distribution()(random_) ? 85 : reading + 15;
        if (mote == "drifts" && in_cycle_s > 20) return reading + std::min(0.25 * (in_cycle_s - 20), 6.5);
        if (mote == "sticks" && in_cycle_s > 25) return stuck_at_;
        if (mote == "sticks") stuck_at_ = reading;
        return mote == "dies" && in_cycle_s > 10 ? null_real : reading;
    }

private:
    std::mt19937 random_{std::random_device{}()};
    std::normal_distribution<double> noise_{0, 0.1};
    double stuck_at_ = 0;
};

// Feeds the simulated readings, and prints each cleaned row beside them.
class Simulation final : public Subscriber {
public:
    Simulation(Daemon& daemon, int seconds)
        : daemon_(daemon),
          rows_left_(seconds > 0 ? seconds : INT64_MAX),
          decoder_(make_decoder({}, daemon.runtime().dataflow)) {}

    // Also makes up for the time that the process did not run.
    void simulate() {
        for (const Time now = time_of_day(); next_ <= now; next_ += period) {
            const double at_s = to_seconds(next_ - start_);
            Worst& worst = worst_.try_emplace(floor_to(next_, second), Worst(motes.size(), null_real)).first->second;
            for (size_t i = 0; i < motes.size(); ++i) {
                const double temp = room_.read(motes.at(i), at_s);
                if (is_null(temp)) continue;
                decoder_->feed(fmt::format("motes,mote={} temp={:.2f} {}\n", motes.at(i), temp, next_));
                if (is_null(worst[i]) || std::abs(temp - Room::truth(at_s)) > std::abs(worst[i] - Room::truth(at_s)))
                    worst[i] = temp;
            }
        }
    }

    void write(const std::string& /*header*/, std::string_view lines, size_t /*rows*/) override {
        for (const std::string_view line : split(lines, '\n')) {
            const std::string_view time = line.substr(0, line.find(' '));
            const auto raw =
                std::ranges::find_if(worst_, [&](const auto& entry) { return time_text(entry.first) == time; });
            if (raw == worst_.end() || rows_left_ == 0) continue;
            std::string row(time.substr(time.find('T') + 1));
            for (const double temp : raw->second) row += is_null(temp) ? "       -" : fmt::format("{:8.2f}", temp);
            const double middle_s = to_seconds(raw->first - start_ + ((second - period) / 2));
            row += fmt::format("  |{}  |{:7.2f}\n", line.substr(time.size()), Room::truth(middle_s));
            worst_.erase(worst_.begin(), std::next(raw));
            if (!print(row) || --rows_left_ == 0) daemon_.network().stop();
        }
    }

private:
    using Worst = std::vector<double>;  // By sensor: its reading that is furthest from the truth.

    Daemon& daemon_;
    int64_t rows_left_;
    std::unique_ptr<Decoder> decoder_;
    Room room_;
    Time start_ = floor_to(time_of_day(), second);
    Time next_ = start_;
    std::map<Time, Worst> worst_;
};

void introduce(const std::string& control, const std::string& http) {
    std::string heading = fmt::format("{:9}", "time");
    for (const std::string_view mote : motes) heading += fmt::format("{:>8}", mote);
    print(fmt::format(
        "{}\nFive thermometers share a room. Left: each one's worst reading of the second. Right: the query's answer,\n"
        "its error bar and its completeness. Ctrl-C stops. Meanwhile, try: decant tail sys.rejects --server {}\n"
        "The console is at http://{}/\n\n"
        "{}  |{:>22}  |{:>7}\n",
        script, control, http.substr(http.find("//") + 2), heading, "cleaned", "truth"));
}

}  // namespace

Status demo(int seconds, uint16_t port) {
    spdlog::set_level(spdlog::level::warn);
    const auto http_port = static_cast<uint16_t>(port == 0 ? 0 : port + default_http_port - default_control_port);
    DECANT_LET(config, read_config(fmt::format("{{control: {}, http: {}}}", port, http_port), folder_of("."), {}));
    Daemon daemon(config);
    if (const Status listening = daemon.start(Setup(config)); !listening)
        return port != 0 ? demo(seconds, 0) : listening;
    DECANT_TRY(daemon.runtime().executor.execute(script));
    DECANT_TRY(daemon.runtime().executor.execute(further_queries));
    const Json ports = daemon.source_rows();
    introduce(ports.back()["listen"], ports.front()["listen"]);
    const auto simulation = std::make_shared<Simulation>(daemon, seconds);
    daemon.runtime().subscriptions.subscribe("room", simulation, {.format = Format::table});
    daemon.network().every(period / 4, [&simulation] { simulation->simulate(); });
    simulation->simulate();
    daemon.serve();
    return Ok{};
}

}  // namespace decant
