#include "optimizer/control/mirror_keys.h"

#include <boost/crc.hpp>
#include <set>

namespace decant {

void MirrorKeys::follow(const KeyTable& source, uint64_t one_in) {
    if (&source != source_ || source.generation() != generation_) ids_.clear();
    source_ = &source;
    generation_ = source.generation();
    one_in_ = one_in;
    ids_.resize(source.id_bound(), undecided);
}

void MirrorKeys::start_slice() {
    is_shared_ = true;
    std::ranges::fill(is_active_, 0);
    active_before_ = added_ = 0;
}

void MirrorKeys::forget() {
    active_before_ = active();
    table_ = std::make_shared<KeyTable>();
    is_shared_ = false;
    is_active_.clear();
    groups_.clear();
    std::ranges::fill(ids_, undecided);
}

size_t MirrorKeys::active() const {
    return std::max(active_before_, static_cast<size_t>(std::ranges::count(is_active_, 1)));
}

size_t MirrorKeys::count_groups(size_t most) const {
    std::set<uint32_t> found;
    for (SensorId id = 0; id < is_active_.size() && found.size() < most; ++id)
        if (is_active_[id] != 0) found.insert(groups_[id]);
    return found.size();
}

uint32_t MirrorKeys::group_of(const KeyTable& keys, SensorId sensor) const {
    boost::crc_32_type hash;
    for (const size_t part : group_parts)
        hash.process_bytes(keys.part(sensor, part).data(), keys.part(sensor, part).size() + 1);
    return hash.checksum();
}

bool MirrorKeys::needs_new_table(SensorId sensor) const {
    return is_shared_ && is_kept(sensor) && table_->find(source_->key(sensor)) == no_sensor;
}

SensorId MirrorKeys::choose(SensorId sensor) {
    if (!is_kept(sensor)) return no_sensor;
    if (const SensorId known = table_->find(source_->key(sensor)); known != no_sensor) return known;
    ++added_;
    const SensorId id = table_->intern(source_->key(sensor));
    is_active_.resize(table_->id_bound());
    groups_.resize(table_->id_bound());
    groups_[id] = group_of(*table_, id);
    return id;
}

}  // namespace decant
