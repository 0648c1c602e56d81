#include "engine/exec/window_grid.h"

#include <algorithm>
#include <chrono>
#include <numeric>

namespace decant {
namespace {

constexpr int epoch_year = 1970;

int64_t month_of(Time local) {
    const std::chrono::year_month_day date{std::chrono::sys_days{std::chrono::days{floor_to(local, day) / day}}};
    return ((int64_t{int{date.year()}} - epoch_year) * 12) + unsigned{date.month()} - 1;
}

Time start_of_month(int64_t month) {
    const auto date = std::chrono::year{epoch_year} / 1 / 1 + std::chrono::months{month};
    return std::chrono::sys_days{date}.time_since_epoch().count() * day;
}

}  // namespace

WindowGrid::WindowGrid(WindowSpec spec, const Parameters& parameters)
    : spec_(std::move(spec)), sizes_{{min_time, spec_.size.in(parameters)}} {}

Window WindowGrid::pane_at(Time time) const {
    if (spec_.hop == 0) return tumbling_at(time);
    const Duration pane = std::gcd(spec_.size.largest, spec_.hop);
    const Time start = floor_to(time, pane);
    return {start, start + pane};
}

Window WindowGrid::first_ending_after(Time time) const {
    if (spec_.hop == 0) return tumbling_at(time);
    // Windows keep their order: after a size has shrunk, those that would end before an older one are left out.
    for (auto size = sizes_.begin();; ++size) {
        const Time start = std::max(floor_to(time - size->length, spec_.hop) + spec_.hop, size->from);
        if (size + 1 == sizes_.end() || start < size[1].from) return {start, start + size->length};
    }
}

Time WindowGrid::closed_end_after(const Progress& progress, Time closed_end_before) const {
    if (progress.sealed == min_time) return progress.watermark;
    const Time sealed_end = spec_.hop == 0 ? tumbling_at(progress.sealed).end : last_sliding_end(progress.sealed);
    return std::max(progress.watermark, progress.flush ? sealed_end : std::min(sealed_end, closed_end_before));
}

void WindowGrid::resize(const std::vector<double>& parameters, Time in_use) {
    const int64_t length = spec_.size.in(parameters);
    if (length == sizes_.back().length) return;
    const Time from = in_use == min_time ? min_time : pane_at(in_use).end;
    last_found_ = {};
    std::erase_if(sizes_, [&](const Size& size) { return size.from >= from; });
    if (sizes_.empty() || sizes_.back().length != length) sizes_.push_back({from, length});
    if (sizes_.size() <= limits::size_changes) return;
    sizes_.erase(sizes_.begin());
    sizes_.front().from = min_time;
}

Time WindowGrid::last_sliding_end(Time started_by) const {
    Time end = min_time;
    for (auto size = sizes_.begin(); size != sizes_.end() && size->from <= started_by; ++size) {
        const Time last_start = size + 1 == sizes_.end() ? started_by : std::min(started_by, size[1].from - 1);
        end = std::max(end, floor_to(last_start, spec_.hop) + size->length);
    }
    return end;
}

Window WindowGrid::find_tumbling(Time time) const {
    if (spec_.kind == WindowSpec::Kind::local || spec_.kind == WindowSpec::Kind::months) return calendar_at(time);
    const auto later = std::ranges::upper_bound(sizes_, time, {}, &Size::from);
    const Size& size = later[-1];
    const Time start = floor_to(time, size.length);
    return {std::max(start, size.from), std::min(start + size.length, later == sizes_.end() ? max_time : later->from)};
}

Window WindowGrid::local_edges(Time local) const {
    const int64_t length = sizes_.back().length;
    if (spec_.kind == WindowSpec::Kind::local) return {floor_to(local, length), floor_to(local, length) + length};
    const int64_t month = floor_to(month_of(local), length);
    return {start_of_month(month), start_of_month(month + length)};
}

// A window runs from the first time that the wall clock shows its start to the first time that it shows its end.
Window WindowGrid::calendar_at(Time time) const {
    for (Window edges = local_edges(spec_.zone.to_local(time));; edges = local_edges(edges.end)) {
        const Window window{spec_.zone.from_local(edges.start).first, spec_.zone.from_local(edges.end).first};
        if (time < window.end) return window;  // Else `time` is in an hour that is repeated.
    }
}

}  // namespace decant
