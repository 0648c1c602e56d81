#include "daemon/connectors/kafka/place_search.h"

#include <algorithm>

namespace decant {

PlaceSearch::PlaceSearch(ReadPosition& position, const OwnTime& own_time)
    : position_(position), own_time_(own_time), landmarks_(position.trail.landmarks), new_from_(position.offset) {
    std::erase_if(landmarks_, [](const Landmark& landmark) { return landmark.offset < 0; });
    std::ranges::sort(landmarks_, {}, &Landmark::offset);
    had_landmarks_ = !landmarks_.empty();
}

PlaceSearch::Step PlaceSearch::begin() {
    if (had_landmarks_) return check_next();
    stage_ = Stage::passing_over;
    return {.fetch_from = position_.offset};
}

PlaceSearch::Step PlaceSearch::check_next() {
    stage_ = landmarks_.empty() ? Stage::passing_over : Stage::checking;
    return {.fetch_from = landmarks_.empty() ? RD_KAFKA_OFFSET_BEGINNING : landmarks_.back().offset};
}

PlaceSearch::Step PlaceSearch::on_message(const rd_kafka_message_t& message) {
    if (stage_ == Stage::finding_end) return with_end_at(message.offset);
    return stage_ == Stage::checking ? check(message) : pass_over(message);
}

PlaceSearch::Step PlaceSearch::on_end(int64_t end) {
    if (stage_ == Stage::passing_over) return found(end);
    if (stage_ == Stage::finding_end || end <= landmarks_.back().offset) return with_end_at(end);
    // Compaction has taken the landmark, which says nothing either way.
    if (!has_changed_) return found(end);
    landmarks_.pop_back();
    return check_next();
}

PlaceSearch::Step PlaceSearch::on_out_of_range() {
    stage_ = Stage::finding_end;
    return {.fetch_from = RD_KAFKA_OFFSET_END};
}

PlaceSearch::Step PlaceSearch::check(const rd_kafka_message_t& message) {
    const Landmark wanted = landmarks_.back();
    const Landmark there = Landmark::of(message);
    const bool is_compacted = there.offset > wanted.offset;
    // Equal messages with no time of their own may well be two readings.
    const bool is_same =
        !is_compacted && there.crc == wanted.crc && (there.sent_ms == wanted.sent_ms || own_time_(message) != min_time);
    if (is_same || (is_compacted && !has_changed_)) {
        is_copy_ = is_same && there.sent_ms != wanted.sent_ms;
        stage_ = Stage::passing_over;
        return is_same ? Step{} : pass_over(message);
    }
    has_changed_ = true;
    if (!is_compacted) new_from_ = wanted.offset;
    landmarks_.pop_back();
    return check_next();
}

PlaceSearch::Step PlaceSearch::pass_over(const rd_kafka_message_t& message) {
    const Trail& trail = position_.trail;
    const auto is_old = [&] {
        if (!is_copy_) return rd_kafka_message_timestamp(&message, nullptr) <= trail.newest_sent_ms;
        const Time time = own_time_(message);
        return time != min_time && time <= trail.last_reading;
    };
    return message.offset < new_from_ && (!has_changed_ || is_old()) ? Step{} : found(message.offset);
}

// The offset that was asked for is not in the log. Its end tells on which side that lies.
PlaceSearch::Step PlaceSearch::with_end_at(int64_t end) {
    const int64_t asked = landmarks_.empty() ? position_.offset - 1 : landmarks_.back().offset;
    if (asked < end) {
        has_expired_ = true;
        landmarks_.clear();
        return check_next();
    }
    has_changed_ = true;
    if (!had_landmarks_) return found(end);
    std::erase_if(landmarks_, [&](const Landmark& landmark) { return landmark.offset >= end; });
    return check_next();
}

PlaceSearch::Step PlaceSearch::found(int64_t offset) {
    Trail& trail = position_.trail;
    has_changed_ = has_changed_ || offset < position_.offset;
    if (has_expired_ && !has_changed_) deleted_ = static_cast<uint64_t>(offset - position_.offset);
    for (Landmark& landmark : trail.landmarks)
        if (landmarks_.empty() || landmark.offset > landmarks_.back().offset) landmark = {};
    const int64_t rewound = trail.rewound + std::max<int64_t>(0, position_.offset - offset);
    if (offset == 0) trail = {};
    trail.rewound = rewound;
    position_.offset = offset;
    return {.is_found = true};
}

}  // namespace decant
