#include "daemon/cli/infer/kinds.h"

#include <algorithm>
#include <fmt/format.h>
#include <set>

#include "engine/base/text.h"

namespace decant {
namespace {

// The words of a name: WindDir_D1 has wind, dir and d.
class NameHints {
public:
    explicit NameHints(std::string_view name) {
        const auto is_small = [](char c) { return c >= 'a' && c <= 'z'; };
        const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
        std::string word;
        for (const char c : name) {
            // The W of kWh starts no word.
            const bool starts_word = is_capital(c) && word.size() > 1 && is_small(word.back());
            const bool is_letter = is_small(c) || is_capital(c);
            if (starts_word || !is_letter) words_.insert(lower(std::exchange(word, {})));
            if (is_letter) word += c;
        }
        words_.insert(lower(word));
    }

    // `choices` has spaces between its words. One that starts with * may end a longer word, and one that ends with *
    // may start one.
    [[nodiscard]] bool has(std::string_view choices) const {
        return std::ranges::any_of(split(choices, ' '), [&](std::string_view choice) {
            return std::ranges::any_of(words_, [&](const std::string& word) {
                if (choice.starts_with('*')) return word.ends_with(choice.substr(1));
                return choice.ends_with('*') ? word.starts_with(choice.substr(0, choice.size() - 1)) : word == choice;
            });
        });
    }

private:
    std::set<std::string> words_;
};

constexpr std::string_view smooth_quantities =
    "temp* celsius degc degf humid* rh press* hpa mbar level depth volt* solids carbon ppm ppb";
constexpr std::string_view rate_words = "power w kw mw watt* current amp* rate speed intensity rpm";
constexpr std::string_view rain_words = "rain* precip* prcp neerslag* niederschlag* regen* pluie lluvia pioggia";
constexpr std::string_view amount_words =
    "energy kwh* wh mwh bytes octets packets litres liters gallons volume consumption";
constexpr std::string_view total_words = "total tot sum *som *summe";

bool numbers_rows(const Traits& traits) {
    return traits.is_whole && 10 * traits.even_rises >= 9 * traits.steps();
}

// So many rises, with hardly a fall, show that a column of this name is a counter.
size_t rises_to_count(const NameHints& hints, const Traits& traits) {
    constexpr size_t few = 3;
    constexpr size_t many = 30;
    constexpr size_t beyond_chance = 200;
    const bool is_amount = hints.has(amount_words);
    if (hints.has(smooth_quantities)) return SIZE_MAX;
    if (hints.has("counter cum cumul* accum* odometer totali* lifetime uptime")) return few;
    if (hints.has(rate_words) && !is_amount) return SIZE_MAX;
    if (hints.has(rain_words)) return traits.holds >= traits.rises ? few : many;
    if (is_amount && hints.has("total meter import export")) return few;
    if (is_amount || hints.has(total_words) || hints.has("count cnt meter tips pulses cycles steps")) return many;
    return traits.is_whole && traits.declines == 0 && !numbers_rows(traits) ? beyond_chance : SIZE_MAX;
}

bool only_rises(const Traits& traits) {
    constexpr size_t rises_per_restart = 4;
    constexpr size_t steps_per_dip = 20;
    constexpr size_t rises_per_decline = 100;
    return traits.sorted.front() >= 0 && rises_per_restart * traits.restarts.size() <= traits.rises &&
           steps_per_dip * traits.dips <= traits.rises + traits.holds &&
           rises_per_decline * traits.declines <= traits.rises;
}

// The size of a register, if each restart is an ordinary step across its end. Else 0.
double wrap_of(const Traits& traits) {
    // With longer steps, a reset would too often look like that by chance.
    constexpr double steps_per_round = 20;
    constexpr std::array sizes{0x1p8, 1e3, 0x1p10, 0x1p12, 1e4, 0x1p14, 0x1p15, 0x1p16,
                               1e5,   1e6, 1e7,    0x1p24, 1e8, 1e9,    0x1p31, 0x1p32};
    const auto* size = std::ranges::upper_bound(sizes, traits.sorted.back());
    if (size == sizes.end() || traits.restarts.empty() || steps_per_round * traits.largest_rise > *size) return 0;
    const auto is_ordinary = [&](const auto& restart) {
        return *size - restart.first + restart.second <= 1.5 * traits.largest_rise;
    };
    return std::ranges::all_of(traits.restarts, is_ordinary) ? *size : 0;
}

bool is_direction(const NameHints& hints, std::string_view unit, const Traits& traits) {
    // Below this they may be radians, points of the compass, or tens of degrees.
    constexpr double highest_code = 36;
    constexpr double near_north = 45;
    // A bearing is also a part of a machine, so such a word needs more to go on.
    const bool goes_round = traits.sorted.front() < near_north && traits.sorted.back() > full_turn - near_north;
    const bool is_named =
        hints.has("dir wdir winddir wd mwd *direction *richting *richtung heading azimuth yaw degt") ||
        (hints.has("bearing course") && (goes_round || hints.has("compass true magnetic gps gnss nav ground")));
    const NameHints units(unit);
    const bool has_degrees =
        unit.empty() || unit == "°" || (units.has("deg degt degree degrees") && !units.has("c f k"));
    return is_named && has_degrees && !hints.has("sd std* sigma dev* err* irradiance rad* normal") &&
           !hints.has(smooth_quantities) && !hints.has(rate_words) && traits.sorted.front() >= 0 &&
           traits.sorted.back() <= full_turn && traits.sorted.back() > highest_code;
}

// Mostly 0, and what is not passes: a running total would stay.
bool comes_in_bursts(const NameHints& hints, const Traits& traits) {
    constexpr size_t longest_usual_hold = 5;
    const size_t others = traits.sorted.size() - traits.zeros;
    const bool is_named = hints.has(rain_words) ||
                          hints.has("strikes lightning hail tips impacts hits pulses clicks count counts events");
    return is_named && !hints.has(smooth_quantities) && traits.sorted.front() == 0 && traits.zeros >= others &&
           traits.falls() > 0 && traits.holds <= longest_usual_hold * traits.falls();
}

bool holds_levels(const NameHints& hints, const Traits& traits) {
    constexpr size_t repeats_per_change = 5;
    const size_t changes = traits.steps() - traits.repeats;
    if (changes == 0 || traits.repeats < repeats_per_change * changes) return false;
    if (hints.has("setpoint set sp target sollwert coefficient coeff tariff")) return true;
    if (hints.has(smooth_quantities) || hints.has(rain_words)) return false;
    const bool is_binary = traits.is_whole && traits.sorted.front() == 0 && traits.sorted.back() == 1;
    // Home Assistant calls every value a state, so that word says nothing.
    return hints.has("mode relay switch valve gear") || (is_binary && traits.holds >= repeats_per_change * changes);
}

// A load that is off or on for a while, and hardly ever between. Solar power passes through all that is between.
bool is_switched(const NameHints& hints, const std::vector<double>& values) {
    constexpr double margin = 0.2;  // Of the range.
    constexpr size_t fewest_switches = 4;
    constexpr size_t rows_per_switch = 5;
    constexpr size_t rows_per_stray = 50;
    if (values.empty() || !hints.has("pump compressor heater motor load power current") ||
        hints.has(smooth_quantities) || hints.has("solar pv"))
        return false;
    const auto [low, high] = std::ranges::minmax(values);
    const double near = margin * (high - low);
    if (std::abs(low) > near) return false;
    size_t strays = 0;
    size_t switches = 0;
    size_t on = 0;
    for (size_t i = 0; i < values.size(); ++i) {
        strays += values[i] > low + near && values[i] < high - near ? 1U : 0U;
        on += values[i] >= high - near ? 1U : 0U;
        switches += i > 0 && std::abs(values[i] - values[i - 1]) > (high - low) / 2 ? 1U : 0U;
    }
    return switches >= fewest_switches && rows_per_switch * switches <= 2 * std::min(on, values.size() - on) &&
           rows_per_stray * strays <= values.size();
}

}  // namespace

std::string KindGuess::option() const {
    constexpr std::array options{"", " COUNTER", " ANGLE", " PULSES", " STEPS"};
    return options.at(static_cast<size_t>(kind)) + (wraps_at > 0 ? fmt::format(" WRAPS AT {:.0f}", wraps_at) : "");
}

KindGuess guess_kind(std::string_view name, std::string_view unit, const Traits& traits) {
    constexpr size_t telling_steps = 20;
    const NameHints hints(fmt::format("{} {}", name, unit));
    if (traits.is_whole &&
        hints.has("id uid seq sequence index idx record row no nr number serial code fcnt port ok timestamp epoch") &&
        !hints.has(smooth_quantities))
        return {.is_worth_mending = false};
    if (traits.sorted.empty()) return {};
    if (is_direction(hints, unit, traits)) return {SignalKind::angle};
    const size_t needed = rises_to_count(hints, traits);
    const bool may_count = needed != SIZE_MAX && only_rises(traits);
    if (may_count && traits.rises >= needed) return {SignalKind::counter, wrap_of(traits), false};
    if (comes_in_bursts(hints, traits)) return {SignalKind::pulses};
    if (holds_levels(hints, traits) ||
        std::ranges::all_of(traits.series, [&](const auto& values) { return is_switched(hints, values); }))
        return {SignalKind::steps};
    const bool is_constant = traits.repeats == traits.steps();
    const bool is_named_counter = hints.has(amount_words) || hints.has(total_words) || hints.has("counter uptime");
    const bool shows_no_signal = traits.steps() >= telling_steps ? may_count || is_constant || numbers_rows(traits)
                                                                 : may_count && is_named_counter;
    return {.is_worth_mending = !shows_no_signal};
}

}  // namespace decant
