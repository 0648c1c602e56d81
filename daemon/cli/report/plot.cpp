#include "daemon/cli/report/plot.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fmt/format.h>

namespace decant {
namespace {

// Further digits would only fill the page.
Json with_digits(double number, int digits) {
    const double rounded = std::strtod(fmt::format("{:.{}g}", number, digits).c_str(), nullptr);
    return std::abs(rounded) < 1e15 && rounded == std::floor(rounded) ? Json(std::llround(rounded)) : Json(rounded);
}

constexpr int value_digits = 10;
constexpr int band_digits = 3;
constexpr int time_digits = 16;

}  // namespace

void ThinnedPlot::Extremes::add(Time at, double value) {
    time = std::min(time, at);
    least = std::min(least, value);
    most = std::max(most, value);
}

ThinnedPlot::ThinnedPlot(Time from, Time to, size_t slices)
    : from_(from), to_(to), width_(((to - from) / static_cast<Duration>(slices)) + 1), slices_(slices) {}

void ThinnedPlot::add_raw(Time time, double value) {
    if (time < from_ || time > to_) return;
    Extremes& raw = slices_[slice_of(time)].raw;
    is_thinned_ = is_thinned_ || !raw.is_empty();
    raw.add(time, value);
}

void ThinnedPlot::mark(const CleanPoint& point, std::string_view kind) {
    Mark& mark = marks_[{slice_of(point.time), kind}];
    ++mark.count;
    if (const double leap = is_null(point.value) ? 0 : std::abs(point.value - last_sound_value_); leap > mark.leap)
        mark = {point, leap, mark.count};
}

void ThinnedPlot::add(const CleanPoint& point, bool follows_outage) {
    if (point.time < from_ || point.time > to_) return;
    is_broken_ = is_broken_ || follows_outage || (!point.has_value() && point.fate != ValueFate::omitted);
    if (point.alarm != Alarm::none) mark(point, point.alarm == Alarm::fail ? "fail" : "suspect");
    if (point.fate == ValueFate::repaired) mark(point, "repaired");
    if (point.fate == ValueFate::blanked) mark(point, "blanked");
    if (point.fate == ValueFate::rejected) mark(point, "rejected");
    if (point.fate == ValueFate::measured && point.alarm == Alarm::none && point.cause != Cause::none)
        mark(point, "doubted");
    if (!point.has_value()) return;

    if (point.cause == Cause::none) last_sound_value_ = point.value;
    Slice& slice = slices_[slice_of(point.time)];
    if (slice.cleaned.is_empty())
        slice.starts_line = std::exchange(is_broken_, false);
    else
        is_thinned_ = true;
    slice.cleaned.add(point.time, point.value);
    if (!std::isfinite(point.bar)) return;
    slice.band.add(point.time, point.value - point.bar);
    slice.band.add(point.time, point.value + point.bar);
}

Json ThinnedPlot::to_json() const {
    const auto offset = [this](Time time) { return with_digits(milliseconds_of(time - from_), time_digits); };
    Json raws = Json::array();
    Json cleans = Json::array();
    for (const auto& [raw, cleaned, band, starts_line] : slices_) {
        if (!raw.is_empty()) {
            raws.push_back({offset(raw.time), with_digits(raw.least, value_digits)});
            if (raw.most > raw.least) raws.back().push_back(with_digits(raw.most, value_digits));
        }
        if (cleaned.is_empty()) continue;
        cleans.push_back({offset(cleaned.time), starts_line ? 1 : 0, with_digits(cleaned.least, value_digits),
                          with_digits(cleaned.most, value_digits)});
        if (band.is_empty()) continue;
        for (const double reach : {cleaned.least - band.least, band.most - cleaned.most})
            cleans.back().push_back(with_digits(std::max(0.0, reach), band_digits));
    }
    Json marks = Json::array();
    for (const auto& [place, mark] : marks_)
        marks.push_back({offset(mark.point.time), place.second, mark.count,
                         is_null(mark.point.value) ? Json() : with_digits(mark.point.value, value_digits),
                         cause_name(mark.point.cause)});
    return {{"from", milliseconds_of(from_)},
            {"to", milliseconds_of(to_)},
            {"slice", is_thinned_ ? milliseconds_of(width_) : 0},
            {"raw", std::move(raws)},
            {"cleaned", std::move(cleans)},
            {"marks", std::move(marks)}};
}

}  // namespace decant
