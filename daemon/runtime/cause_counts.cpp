#include "daemon/runtime/cause_counts.h"

#include <algorithm>
#include <cmath>

namespace decant {

std::vector<std::pair<std::string_view, uint64_t>> CauseTally::occurred() const {
    std::vector<std::pair<std::string_view, uint64_t>> named;
    for (size_t cause = 0; cause < counts.size(); ++cause)
        if (counts.at(cause) > 0) named.emplace_back(cause_names.at(cause), counts.at(cause));
    return named;
}

CauseTally& CauseTally::operator+=(const CauseTally& other) {
    std::ranges::transform(counts, other.counts, counts.begin(), std::plus{});
    return *this;
}

// As a list, since another version may know more causes or fewer.
void CauseTally::persist(Archive& archive) {
    std::vector<uint64_t> listed(counts.begin(), counts.end());
    archive(1, listed);
    listed.resize(counts.size());
    std::ranges::copy(listed, counts.begin());
}

void CauseCounts::RecentShare::hear(uint32_t readings) {
    share_ = static_cast<float>(share());
    readings_ = readings;
    causes_ = 0;
}

double CauseCounts::RecentShare::share() const {
    constexpr double remembered = 100;
    if (share_ == 0 && causes_ == 0) return 0;
    // A stage may let go of more rows than have just come.
    const double readings = std::max(readings_, causes_);
    const double before = share_;
    return readings == 0 ? before : std::lerp(causes_ / readings, before, std::exp(-readings / remembered));
}

CauseCounts::Sensor* CauseCounts::sensor_for(std::string_view key) {
    const SensorId id = keys_->intern(key);
    if (id == no_sensor) return nullptr;
    if (id >= sensors_.size()) sensors_.resize(id + 1);
    return &sensors_[id];
}

void CauseCounts::count(const CauseChange& change) {
    if (change.before == change.now) return;
    auto total = totals_.find(change.column);
    if (total == totals_.end()) total = totals_.emplace(change.column, CauseTally{}).first;
    const auto before = static_cast<size_t>(change.before);
    const auto now = static_cast<size_t>(change.now);
    if (change.now != Cause::none) ++total->second.counts.at(now);

    Sensor* sensor = sensor_for(change.key);
    if (sensor == nullptr) return;
    sensor->heard = just_now;
    auto its = std::ranges::lower_bound(sensor->columns, total->first, {}, &OfColumn::column);
    if (its == sensor->columns.end() || its->column != change.column)
        its =
            sensor->columns.insert(its, OfColumn{total->first, {}, RecentShare(usual_rows_), RecentShare(usual_rows_)});
    // A cause that a query further up gave was never counted here.
    if (its->tally.counts.at(before) > 0) {
        --its->tally.counts.at(before);
        --total->second.counts.at(before);
        its->recent(change.before).take_back();
    }
    if (change.now == Cause::none) return;
    ++its->tally.counts.at(now);
    its->recent(change.now).add();
}

void CauseCounts::hear(const Batch& batch) {
    if (batch.empty()) return;
    usual_rows_ = static_cast<uint32_t>(std::max<size_t>(1, batch.size() / std::max<size_t>(1, batch.keys->size())));
    if (keys_->size() == 0) return;
    rows_.resize(std::max(rows_.size(), batch.keys->id_bound()));
    for (const SensorId id : batch.sensors) ++rows_[id];
    for (const SensorId id : batch.sensors) {
        const uint32_t rows = std::exchange(rows_[id], 0);
        const SensorId own = rows > 0 ? keys_->find(batch.keys->key(id)) : no_sensor;
        if (own == no_sensor) continue;
        sensors_[own].heard = just_now;
        for (OfColumn& column : sensors_[own].columns) {
            column.doubtful.hear(rows);
            column.faulty.hear(rows);
        }
    }
}

void CauseCounts::sweep(const Progress& progress, Duration forget_after) {
    if (!progress.sweep || keys_->size() == 0) return;
    for (SensorId id = 0; id < sensors_.size(); ++id) {
        Sensor& sensor = sensors_[id];
        if (sensor.columns.empty()) continue;
        sensor.heard = std::min(sensor.heard, progress.stream_watermark);
        if (progress.stream_watermark - sensor.heard >= forget_after)
            sensor = {};
        else
            keys_->keep(id);
    }
    keys_->sweep();
}

std::span<const CauseCounts::OfColumn> CauseCounts::columns_of(std::string_view key) const {
    const SensorId id = keys_->size() > 0 ? keys_->find(key) : no_sensor;
    if (id == no_sensor) return {};
    return sensors_[id].columns;
}

std::vector<std::string_view> CauseCounts::keys() const {
    std::vector<std::string_view> all;
    for (SensorId id = 0; id < sensors_.size(); ++id)
        if (!sensors_[id].columns.empty()) all.push_back(keys_->key(id));
    std::ranges::sort(all);
    return all;
}

// By key, since the ids depend on the order in which workers gave their counts.
void CauseCounts::persist(Archive& archive) {
    std::map<std::string, Sensor> by_key;
    for (const std::string_view key : keys()) by_key.emplace(key, sensors_[keys_->find(key)]);
    archive(1, totals_, 2, by_key);
    if (!archive.reading()) return;
    keys_ = std::make_unique<KeyTable>();
    sensors_.clear();
    for (auto& [key, stored] : by_key)
        if (Sensor* sensor = stored.columns.empty() ? nullptr : sensor_for(key)) *sensor = std::move(stored);
}

}  // namespace decant
