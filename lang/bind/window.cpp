#include <fmt/format.h>
#include <numeric>

#include "engine/ingest/scalars.h"
#include "lang/bind/binding.h"

namespace decant {
namespace {

using Kind = WindowSpec::Kind;

Error bad_window(const Syntax& place, std::string message, std::string hint = {}) {
    return {"bad_window", std::move(message), std::move(hint), place.span};
}

Result<int64_t> bind_length(const Syntax& node, bool rows) {
    if (rows && node.kind == Syntax::Kind::duration) return bad_window(node, "a window of ROWS is measured in rows");
    if (!rows && node.kind == Syntax::Kind::number)
        return bad_window(node, "the size has no unit", fmt::format("write {0}s, {0}m or {0} ROWS", node.text));
    return rows ? bind_count(node) : bind_duration(node);
}

// Gives the text of the AUTO. With no START it starts at the finest: the highest rate, or the smallest window.
Result<std::string> add_tunable(const Syntax& node, Tunable tunable, std::vector<Tunable>& tunables) {
    const size_t finest = tunable.unit == Tunable::Unit::share ? 1 : 0;
    DECANT_LET(lowest, bind_setting(node[0], tunable.unit));
    DECANT_LET(highest, bind_setting(node[1], tunable.unit));
    DECANT_LET(start, bind_setting(node[node.children.size() > 2 ? 2 : finest], tunable.unit));
    if (lowest > start || start > highest) return bad_window(node, "AUTO needs its lowest <= its START <= its highest");
    if (highest == 0) return bad_window(node, "AUTO needs a highest that is more than 0");
    // Searches move by factors, and so would never leave 0. A range from 0 starts at a thousandth of its top.
    tunable.lowest = lowest > 0 ? lowest : std::min(highest / 1'000, start > 0 ? start : highest);
    tunable.highest = highest;
    tunable.start = std::max(start, tunable.lowest);
    tunables.push_back(std::move(tunable));
    return fmt::format("AUTO({} TO {})", node[0].text, node[1].text);
}

Result<WindowSpec> bind_calendar(const Syntax& over, std::optional<int64_t> months) {
    constexpr int64_t most_months = 120;
    if (over.find("EVERY") != nullptr || over.find("ROWS") != nullptr || over[0].is("AUTO"))
        return bad_window(over, "a calendar window takes no EVERY, ROWS or AUTO");
    if (months && (*months < 1 || *months > most_months)) return bad_window(over[0], "a window is from 1mo to 120mo");
    DECANT_LET(length, months ? Result<int64_t>(*months) : bind_length(over[0], false));
    const Syntax* named = over.find("ZONE");
    DECANT_LET(zone,
               Zone::load(named != nullptr ? (*named)[0].text : "UTC").at(named != nullptr ? named->span : over.span));
    if (!months && length < minute) return bad_window(over[0], "a window with a ZONE is a minute or longer");
    return WindowSpec{months ? Kind::months : Kind::local, {.largest = length, .text = over[0].text}, 0, zone};
}

Status bind_hop(const Syntax& every, WindowSpec& window, std::vector<Tunable>& tunables) {
    const bool rows = window.kind == Kind::rows;
    if (!rows && every.find("ROWS") != nullptr) return bad_window(every, "a window of time moves on by a time");
    DECANT_LET(hop, bind_length(every[0], rows));
    const Quantity& size = window.size;
    if (hop > (size.tuned() ? static_cast<int64_t>(tunables.back().lowest) : size.largest))
        return bad_window(every, "EVERY is longer than the window, so some readings would be in none");
    if (size.tuned() && !rows) {
        Tunable& tunable = tunables.back();
        tunable.step = hop;
        for (const double length : {tunable.lowest, tunable.highest, tunable.start})
            if (static_cast<int64_t>(length) % hop != 0)
                return bad_window(every, "the sizes in the AUTO of a sliding window must be multiples of its EVERY");
    }
    const int64_t panes = size.largest / (size.tuned() && rows ? 1 : std::gcd(size.largest, hop));
    if (std::cmp_greater(panes, limits::window_panes))
        return Error{"limit", fmt::format("the window would be kept in more than {} parts", limits::window_panes),
                     "make EVERY larger, and a divisor of the size", every.span};
    window.hop = hop == size.largest && !size.tuned() ? 0 : hop;
    return Ok{};
}

}  // namespace

Result<double> bind_setting(const Syntax& node, Tunable::Unit unit) {
    if (unit == Tunable::Unit::value) {
        constexpr double widest = 1e15;
        DECANT_LET(width, bind_number(node));
        if (width <= widest) return width;
        return Error{"bad_number", fmt::format("a deadband or a tolerance is {} at most", widest), "", node.span};
    }
    if (unit != Tunable::Unit::share) {
        DECANT_LET(length, bind_length(node, unit == Tunable::Unit::rows));
        return static_cast<double>(length);
    }
    constexpr double least = 1.0 / limits::window_rows;
    DECANT_LET(rate, bind_number(node));
    if (rate >= least && rate <= limits::filled_rows) return rate;
    return Error{"bad_number", fmt::format("a rate is from {} to {}", least, limits::filled_rows), "", node.span};
}

Result<Quantity> bind_size(const Syntax& node, Tunable tunable, std::vector<Tunable>& tunables) {
    const bool rows = tunable.unit == Tunable::Unit::rows;
    if (!node.is("AUTO")) {
        DECANT_LET(length, bind_length(node, rows));
        return Quantity{.largest = length, .text = node.text};
    }
    DECANT_LET(text, add_tunable(node, std::move(tunable), tunables));
    return Quantity{static_cast<int64_t>(tunables.back().highest), tunables.size() - 1, text};
}

Result<Rate> bind_rate(const Syntax& node, const Tunable& tunable, std::vector<Tunable>& tunables) {
    if (!node.is("AUTO")) {
        DECANT_LET(rate, bind_setting(node, tunable.unit));
        return Rate{.lowest = rate, .highest = rate, .text = node.text};
    }
    DECANT_LET(text, add_tunable(node, tunable, tunables));
    return Rate{tunables.back().lowest, tunables.back().highest, tunables.size() - 1, text};
}

Result<WindowSpec> bind_window(const Syntax& over, const std::string& name, std::vector<Tunable>& tunables) {
    const std::string size = lower(over[0].text);
    const bool in_months = over[0].kind == Syntax::Kind::duration && size.ends_with("mo");
    if (in_months)
        return bind_calendar(over, parse_integer(size.substr(0, size.size() - 2), Comma::decimal).value_or(0));
    if (over.find("ZONE") != nullptr) return bind_calendar(over, std::nullopt);

    const bool rows = over.find("ROWS") != nullptr;
    DECANT_LET(quantity, bind_size(over[0], {name, rows ? Tunable::Unit::rows : Tunable::Unit::nanoseconds}, tunables));
    WindowSpec window{rows ? Kind::rows : Kind::duration, quantity};
    if (const Syntax* every = over.find("EVERY")) DECANT_TRY(bind_hop(*every, window, tunables));
    return window;
}

}  // namespace decant
