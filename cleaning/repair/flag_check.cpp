#include "cleaning/repair/flag_check.h"

#include <chrono>
#include <fmt/format.h>

#include "engine/base/collect.h"
#include "engine/base/text.h"

namespace decant {
namespace {

using CheckKind = FlagCheck::Kind;

// The difference of two decimal numbers is seldom quite what it is on paper.
constexpr double within_rounding = 1 - 1e-9;

struct CheckForm {
    std::string name;
    Cause cause;
    std::string example;
    std::vector<std::string> arguments;
    std::vector<std::string> methods{};
};

// In the order of the kinds.
const std::vector<CheckForm>& check_forms() {
    static const std::vector<CheckForm> forms{
        {"range", Cause::range, "fail => (0, 40)", {"suspect", "fail"}},
        {"spike", Cause::spike, "suspect => 3, fail => 8", {"suspect", "fail", "method"}, {"average", "differential"}},
        {"rate", Cause::rate, "suspect => 1, fail => 2", {"suspect", "fail"}},
        {"flat", Cause::flat, "fail => 1h, tolerance => 0.1", {"suspect", "fail", "tolerance"}},
        {"climatology",
         Cause::climatology,
         "months => (6, 8), suspect => (15, 30)",
         {"suspect", "fail", "months", "days", "zone"}},
        {"attenuated",
         Cause::attenuated,
         "window => 6h, suspect => 0.1",
         {"suspect", "fail", "window", "method", "min_readings"},
         {"stddev", "range"}},
    };
    return forms;
}

bool limits_the_value(CheckKind kind) {
    return kind == CheckKind::range || kind == CheckKind::climatology;
}

Result<FlagCheck::Limit> size_limit(const MethodRequest& request, const std::string& name, bool is_duration) {
    const MethodArgument* given = request.find(name);
    if (given == nullptr) return FlagCheck::Limit{};
    if (given->fields.size() == 1) return FlagCheck::Limit{.field = given->fields.front()};
    DECANT_LET(size,
               is_duration ? request.seconds(name) : request.number(name, 0, 0, std::numeric_limits<float>::max()));
    return FlagCheck::Limit{size};
}

Result<FlagCheck::Bounds> bounds_of(const MethodRequest& request, CheckKind kind, const std::string& name) {
    const MethodArgument* given = request.find(name);
    if (given == nullptr) return FlagCheck::Bounds{};
    if (!limits_the_value(kind)) {
        DECANT_LET(limit, size_limit(request, name, kind == CheckKind::flat));
        return kind == CheckKind::attenuated ? FlagCheck::Bounds{.lowest = limit} : FlagCheck::Bounds{.highest = limit};
    }
    if (given->fields.size() == 2) return FlagCheck::Bounds{{.field = given->fields[0]}, {.field = given->fields[1]}};
    if (given->pair.size() == 2 && given->pair[0] <= given->pair[1])
        return FlagCheck::Bounds{{given->pair[0]}, {given->pair[1]}};
    return Error{"wrong_arguments", name + " is the lowest and the highest, such as (0, 40)", "", given->span};
}

Result<FlagCheck::Season> season_of(const MethodRequest& request, const std::string& name, int most) {
    const MethodArgument* given = request.find(name);
    if (given == nullptr) return FlagCheck::Season{};
    const std::vector<double> ends = given->pair.empty() ? std::vector(2, given->value) : given->pair;
    const auto is_valid = [&](double end) { return end >= 1 && end <= most && end == std::floor(end); };
    if (!given->is_duration && std::ranges::all_of(ends, is_valid))
        return FlagCheck::Season{static_cast<int>(ends[0]), static_cast<int>(ends[1])};
    return Error{"wrong_arguments",
                 fmt::format("{} is the first and the last, from 1 to {}, such as (6, 8)", name, most), "",
                 given->span};
}

Status read_season(const MethodRequest& request, FlagCheck& check) {
    DECANT_TRY(request.check_either("months", "days"));
    DECANT_LET(months, season_of(request, "months", 12));
    DECANT_LET(days, season_of(request, "days", 366));
    const MethodArgument* named = request.find("zone");
    DECANT_LET(zone, named == nullptr ? Zone() : Zone::load(named->text.value_or("")).at(named->span));
    std::tie(check.months, check.days, check.zone) = std::tie(months, days, zone);
    return Ok{};
}

Status read_window(const MethodRequest& request, const CheckForm& form, FlagCheck& check) {
    DECANT_LET(window_s, request.seconds("window"));
    DECANT_LET(least, request.count("min_readings", 0, limits::window_rows));
    check.window = std::llround(window_s * second);
    check.least_readings = least;
    if (check.kind == CheckKind::attenuated && check.window == 0) return request.lacks("a window", form.example);
    return Ok{};
}

}  // namespace

Grade worse_of(Grade one, Grade other) {
    constexpr std::array worst_first{Grade::fail, Grade::suspect, Grade::good, Grade::not_evaluated};
    const auto* found = std::ranges::find_if(worst_first, [&](Grade grade) { return grade == one || grade == other; });
    return found != worst_first.end() ? *found : Grade::missing;
}

Result<FlagCheck> FlagCheck::of(const MethodRequest& request) {
    const auto form = std::ranges::find(check_forms(), request.name, &CheckForm::name);
    if (form == check_forms().end())
        return Error{"unknown_method", "no check " + quote(request.name),
                     suggest(request.name, collect(check_forms(), &CheckForm::name)), request.span};
    const auto kind = static_cast<Kind>(form - check_forms().begin());
    DECANT_TRY(request.check_arguments(form->arguments));
    if (request.find("suspect") == nullptr && request.find("fail") == nullptr)
        return request.lacks("suspect or fail", form->example);
    DECANT_LET(suspect, bounds_of(request, kind, "suspect"));
    DECANT_LET(fail, bounds_of(request, kind, "fail"));
    DECANT_LET(method, request.choice("method", form->methods));
    DECANT_LET(tolerance, size_limit(request, "tolerance", false));
    FlagCheck check{kind, suspect, fail, method == 1, tolerance};
    DECANT_TRY(read_season(request, check));
    DECANT_TRY(read_window(request, *form, check));
    return check;
}

Cause FlagCheck::cause() const {
    return check_forms().at(static_cast<size_t>(kind)).cause;
}

Grade FlagCheck::grade(double figure, const StoredRow& row) const {
    if (is_null(figure)) return Grade::not_evaluated;
    if (kind == Kind::spike || kind == Kind::rate) figure *= within_rounding;
    if (kind == Kind::attenuated) figure /= within_rounding;
    // A run of exactly the limit counts as flat.
    if (kind == Kind::flat) figure += 0.5 / second;
    const auto grade_by = [&](const Bounds& bounds, Grade outside) {
        const double lowest = bounds.lowest.in(row);
        const double highest = bounds.highest.in(row);
        // Limits that nothing could meet say nothing of the reading.
        const bool is_void = lowest > highest || (highest < 0 && !limits_the_value(kind));
        if (is_void || (is_null(lowest) && is_null(highest))) return Grade::not_evaluated;
        return figure < lowest || figure > highest ? outside : Grade::good;
    };
    return worse_of(grade_by(fail, Grade::fail), grade_by(suspect, Grade::suspect));
}

bool FlagCheck::is_in_season(Time time) const {
    const std::chrono::sys_days today{std::chrono::days{floor_to(zone.to_local(time), day) / day}};
    const std::chrono::year_month_day date{today};
    return months.contains(static_cast<int>(unsigned{date.month()})) &&
           days.contains(static_cast<int>((today - std::chrono::sys_days{date.year() / 1 / 1}).count()) + 1);
}

// With no tolerance, only the very same value is flat.
double FlagCheck::flat_within(const StoredRow& row) const {
    const double given = tolerance.in(row)*within_rounding;
    return given > 0 ? given : std::numeric_limits<double>::min();
}

}  // namespace decant
