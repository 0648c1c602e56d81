#include "optimizer/control/pacer.h"

#include <fmt/format.h>

namespace decant {
namespace {

constexpr Duration beats_in_a_period = 288;

bool is_followed(const Allowance::Total& total) {
    return !is_null(total.cap) && total.start != min_time;
}

std::string_view unit_of(const Allowance::Total& total) {
    return total.aspect == Aspect::volume ? "values" : Term{total.aspect}.name();
}

}  // namespace

Pacer::Pacer(Pipeline& live, Allowance& allowance)
    : live_(live), allowance_(allowance), timing_(live.plan()->input.timing) {
    live_.watch(0, *this);
}

void Pacer::push(const Batch& batch) {
    if (!timing_.clock_per_sensor || allowance_.caps().limits.empty() || batch.empty()) return;
    heard_.resize(std::max(heard_.size(), batch.keys->id_bound()), min_time);
    for (const SensorId sensor : batch.sensors) heard_[sensor] = clock_;
}

void Pacer::advance(const Progress& progress) {
    if (progress.stream_watermark == min_time) return;
    const Time before = std::exchange(clock_, progress.stream_watermark + timing_.lateness);
    if (clock_ < before) next_beat_ = blind_until_ = min_time;
    allowance_.reach(clock_);
}

Time Pacer::next_call() const {
    Time call = allowance_.caps().limits.empty() ? max_time : next_beat_;
    if (beats_with_stream_)
        call = std::min(call, clock_ == min_time ? min_time : floor_to(clock_, timing_.every) + timing_.every);
    return call == min_time || call == max_time ? call : call - timing_.lateness;
}

// The share of the sensors that have reported in this period, which still do. The others may send a backlog.
double Pacer::reporting_share() const {
    Duration per = hour;
    for (const Limit& limit : allowance_.caps().limits) per = std::max(per, limit.per);
    const Duration silence = timing_.every > 0 ? std::max(ten_times(timing_.every), per / beats_in_a_period) : per / 24;
    const auto since = [&](Time from) {
        return std::ranges::count_if(heard_, [&](Time time) { return time >= from; });
    };
    const auto known = static_cast<double>(since(floor_to(clock_, per) - silence));
    return known > 0 ? std::max(0.5, static_cast<double>(since(clock_ - silence)) / known) : 1;
}

bool Pacer::step(const std::function<Running()>& running) {
    allowance_.settle();
    if (allowance_.caps().limits.empty() || clock_ == min_time || clock_ < next_beat_) return false;
    running_ = running();
    const std::vector<Allowance::Total>& totals = allowance_.totals();
    while (accounts_.size() < totals.size()) accounts_.push_back({Demand(totals[accounts_.size()].per)});
    const double reporting = reporting_share();
    next_beat_ = max_time;
    for (size_t i = 0; i < totals.size(); ++i) {
        if (!is_followed(totals[i])) {
            accounts_[i].last = min_time;
            continue;
        }
        observe(accounts_[i], totals[i], reporting);
        next_beat_ = std::min(next_beat_, beat_after(i));
    }
    beat_s_ = to_seconds(std::min(next_beat_ - clock_, day));
    rows_ = allowance_.rows();
    sensors_ = std::max(sensors_, allowance_.sensors());
    return true;
}

void Pacer::observe(Account& account, const Allowance::Total& total, double reporting) const {
    account.is_new_period = std::exchange(account.start, total.start) != total.start;
    if (account.is_new_period) account.owed_s = 0;
    const double rows = allowance_.rows() - rows_;
    const double offered = total.offered - account.offered;
    // Rows on a grid come in bursts, so their rate is taken from one burst to another.
    if (running_.is_regular && rows == 0) return;
    const Time now = running_.is_regular ? std::min(allowance_.last_ready(), clock_) : clock_;
    const Time last = std::exchange(account.last, now);
    account.offered = total.offered;
    if (rows > 0 && last != min_time) account.row = offered / rows;
    const bool has_backlog = reporting == 1 && std::exchange(account.owed_s, 0) > 0;
    if (last == min_time || now <= last) return;
    // An outage says nothing of the demand.
    const auto longest = static_cast<Duration>(std::min(2 * running_.reach_s, to_seconds(longest_duration)) * second);
    const Duration length = std::min(now - last, std::max(total.per / 24, longest));
    account.owed_s += (1 - reporting) * to_seconds(length);
    if (has_backlog || last < blind_until_) return;

    // A band passes each sensor's first row, however wide it is.
    const double first_rows = running_.is_regular ? 0 : std::max(0.0, allowance_.sensors() - sensors_);
    const double amount = std::max(0.0, offered - (first_rows * account.row)) * std::exp(running_.saving) / reporting;
    constexpr double rows_in_memory = 8;
    const double memory_s = to_seconds(total.per) * std::max(1.0 / 12, rows_in_memory * account.row / total.cap);
    account.demand.observe(now, length, amount, memory_s);
}

// At first, and when little is left, each reading may matter.
Time Pacer::beat_after(size_t total) const {
    const Allowance::Total& own = allowance_.totals()[total];
    const Duration shortest = std::max(timing_.every, millisecond);
    Duration step = own.per / beats_in_a_period;
    if (own.since > own.start || !accounts_[total].demand.is_known() || clock_ - own.since < own.per / 24)
        step = std::min(step, (clock_ - own.since) / 8);
    if (left_of(total) < own.cap / 10) step /= 4;
    return std::min(clock_ + std::max(step, shortest), own.end());
}

void Pacer::wait_for(double seconds) {
    if (running_.is_regular && clock_ != min_time)
        blind_until_ = clock_ + static_cast<Duration>(std::min(seconds, to_seconds(day)) * second);
}

// At the finest setting.
double Pacer::rest_of(size_t total) const {
    const Account& account = accounts_[total];
    const double row = running_.is_regular ? 0 : account.row * std::exp(running_.saving);
    return account.demand.rest(clock_, row) + (account.demand.per_second() * account.owed_s);
}

// Some is held back for the rows that no turn can stop: each sensor's open line.
double Pacer::left_of(size_t total) const {
    const Allowance::Total& own = allowance_.totals()[total];
    const double allowed = own.cap * own.share();
    const double open = running_.is_regular ? 0 : 1.5 * allowance_.sensors() * accounts_[total].row;
    return allowed - own.spent - std::clamp(open, 0.02 * allowed, 0.05 * allowed);
}

// A swap costs each sensor a short window, and begins only after the open one. So there is none while the present
// setting will about do.
double Pacer::saving_on_grid(size_t total) const {
    constexpr double spent_enough = 0.95;
    const Allowance::Total& own = allowance_.totals()[total];
    const double burst = std::max(1.0, allowance_.sensors()) * accounts_[total].row;
    const double left = left_of(total);
    const double to_come = rest_of(total) / std::exp(running_.saving);
    const bool is_late = to_seconds(own.end() - clock_) < 3 * running_.reach_s;
    const bool is_too_much = to_come > left + (0.01 * own.cap) && (!is_late || to_come >= burst);
    if (!is_too_much && (is_late || to_come > (spent_enough * left) - (2 * burst))) return running_.saving;
    return std::log(std::max(1.0, rest_of(total) / std::max(left - burst, burst / 2)));
}

double Pacer::expected(const Allowance::Total& total) const {
    const auto index = static_cast<size_t>(&total - allowance_.totals().data());
    if (index >= accounts_.size() || !accounts_[index].demand.is_known()) return null_real;
    return total.spent + (accounts_[index].demand.rest(clock_, 0) / std::exp(running_.saving));
}

std::optional<Pacer::Turn> Pacer::turn(const Knobs& knobs, double level, double ceiling) const {
    const double range = knobs.greatest_saving();
    Turn wanted;
    double hysteresis = 0.1;
    bool may_leap = false;
    for (size_t i = 0; i < std::min(accounts_.size(), allowance_.totals().size()); ++i) {
        const Allowance::Total& total = allowance_.totals()[i];
        if (!is_followed(total)) continue;
        if (!accounts_[i].demand.is_known()) return std::nullopt;
        const double rows_left = left_of(i) / accounts_[i].row;
        double needed = rows_left < 0.5 ? 1 : std::log(std::max(rest_of(i) / left_of(i), 1.0)) / range;
        if (running_.is_regular) {
            const double saving = saving_on_grid(i);
            needed = saving == running_.saving ? level : std::min(1.0, saving / range);
        }
        const double own = std::min(needed, total.aspect == Aspect::volume ? ceiling : 1);
        if (own < wanted.level) continue;
        wanted = {own,
                  fmt::format("{:.0f} of {:.0f} {} are spent, with {} to go", total.spent, total.cap * total.share(),
                              unit_of(total), duration_text(floor_to(total.end() - clock_ + minute - 1, minute)))};
        // Few rows say little.
        hysteresis = running_.is_regular ? 0.01 : std::clamp(0.5 / std::sqrt(std::max(rows_left, 1.0)), 0.075, 0.25);
        may_leap = accounts_[i].is_new_period;
    }
    const double change = (wanted.level - level) * range;
    const bool is_at_end = wanted.level == 0 || wanted.level == 1 || level > ceiling;
    if (change == 0 || (std::abs(change) < hysteresis && !is_at_end)) return std::nullopt;
    // A band narrows slowly, since a calm hour may end.
    constexpr double narrowing_in_a_beat = 0.125;
    const double most = std::max(hysteresis, narrowing_in_a_beat * std::max(1.0, beat_s_ / 300));
    if (!running_.is_regular && !may_leap && level <= ceiling)
        wanted.level = std::max(wanted.level, level - (most / range));
    return wanted;
}

}  // namespace decant
