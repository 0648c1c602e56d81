#include "engine/data/review_marks.h"

#include "engine/data/keys.h"

namespace decant {

ReviewMarks::Verdict ReviewMarks::OfSensor::at(std::string_view column, Time time) const {
    const Mark* last = nullptr;
    for (const std::string_view name : {column, std::string_view()}) {
        const auto timeline = by_column_.find(name);
        const size_t mark = timeline == by_column_.end() ? Timeline::no_row : timeline->second.row_at(time);
        if (mark != Timeline::no_row && (last == nullptr || &marks_[mark] > last)) last = &marks_[mark];
    }
    return last == nullptr ? Verdict::none : last->verdict;
}

std::shared_ptr<const ReviewMarks::BySensor> ReviewMarks::now() const {
    std::shared_ptr<const BySensor> marks;
    table_->guard->run([&] {
        if (std::exchange(version_, table_->version) != table_->version) gathered_ = gather();
        marks = gathered_;
    });
    return marks;
}

std::shared_ptr<const ReviewMarks::BySensor> ReviewMarks::gather() const {
    const auto all = std::make_shared<BySensor>();
    for (size_t row = 0; row < table_->rows(); ++row) {
        const auto text = [&](size_t column) -> const std::string& { return table_->columns[column].cells[row].text; };
        if (!same_name(text(stream_column), stream_)) continue;
        const Verdict verdict = text(verdict_column) == bad ? Verdict::bad : Verdict::good;
        (*all)[text(sensor_column)].marks_.push_back({text(column_column), table_->period_of(row, zone_), verdict});
    }
    for (auto& [name, sensor] : *all) {
        std::map<std::string, std::vector<Timeline::Claim>, NameOrder> claims;
        for (size_t i = 0; i < sensor.marks_.size(); ++i)
            claims[sensor.marks_[i].column].push_back({sensor.marks_[i].period, i});
        for (const auto& [column, its] : claims) sensor.by_column_[column] = Timeline(its);
    }
    return all->empty() ? nullptr : all;
}

const ReviewMarks::OfSensor* ReviewMarks::find(const BySensor& marks, std::string_view key) const {
    std::string own;
    for (size_t part = 0; part < keys_.size(); ++part) append_key_part(own, key_part(key, part));
    const auto found = marks.find(sensor_name(own));
    return found == marks.end() ? nullptr : &found->second;
}

GoodValues::GoodValues(std::shared_ptr<const ReviewMarks> marks, const Schema& schema, size_t field) {
    if (!marks || std::ranges::mismatch(marks->keys(), schema.keys).in1 != marks->keys().end()) return;
    const std::string prefix = marks->stream() + '.';
    for (const std::string& ancestor : schema.fields[field].ancestors)
        if (ancestor.starts_with(prefix)) columns_.push_back(ancestor.substr(prefix.size()));
    marks_ = std::move(marks);
}

bool GoodValues::contains(std::string_view key, Time time) const {
    const auto all = marks_ ? marks_->now() : nullptr;
    const ReviewMarks::OfSensor* sensor = all ? marks_->find(*all, key) : nullptr;
    return sensor != nullptr && std::ranges::any_of(columns_, [&](const std::string& column) {
               return sensor->at(column, time) == ReviewMarks::Verdict::good;
           });
}

}  // namespace decant
