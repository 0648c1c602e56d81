// A round under TUNE PER SENSOR. Each replay tries one step for every sensor at once, and each takes its best.
//
// One sensor has too few rows for a limit to be a hard edge: a single storm would cost it months at the full rate. So
// a miss has a price, which rises while the sensor's live rows miss too often.
#include <cmath>
#include <fmt/format.h>
#include <numeric>

#include "optimizer/search/round.h"

namespace decant {
namespace {

constexpr std::array steps{0.25, 0.5, 0.7, 0.85, 1.2, 1.45, 2.0, 4.0};  // Factors on a size or a rate.
constexpr size_t most_replays = 25;
constexpr double memory_in_rows = 15;
// In the units of a cost: to miss in one more row of 40 is as bad as to cost 2.7 times as much.
constexpr double usual_price = 40;
constexpr double price_of_debt = 0.3;  // The logarithm of the factor, for each miss too many.
constexpr double least_gain = 0.08;

struct Option {
    ParameterValues values;
    double cost = 0;
    double total = 0;
    std::vector<double> misses{};  // By limit: the share of rows that break it, or for a flow the sensor's part of it.
};

Partition only_of(const std::set<std::string, std::less<>>& keys, Partition partition) {
    for (std::shared_ptr<const Slice>& slice : partition.taps.front()) {
        const auto part = std::make_shared<Slice>(*slice);
        for (auto& event : part->events) {
            Batch* const batch = std::get_if<Batch>(&event);
            if (batch == nullptr) continue;
            std::vector<bool> is_wanted(batch->keys->id_bound());
            for (const std::string& key : keys)
                if (const SensorId id = batch->keys->find(key); id != no_sensor) is_wanted[id] = true;
            std::vector<uint32_t> rows;
            for (uint32_t row = 0; row < batch->size(); ++row)
                if (is_wanted[batch->sensors[row]]) rows.push_back(row);
            batch->retain(rows);
        }
        slice = part;
    }
    return partition;
}

class SensorRound {
public:
    SensorRound(const RoundInput& input, const YieldFn& yield)
        : input_(input),
          goal_(input.goal),
          yield_(yield),
          genome_(*input.graph, input.history.whole().spacings_s(), input.pinned),
          scorer_({{}, goal_.objectives, goal_.options}, resting_values(*input.graph)),
          rng_((goal_.options.seed << 32U) + input.number),
          result_{input.calibration} {}

    RoundResult run() {
        double longest_s = input_.running.own.empty() ? genome_.describe(input_.running.values).reach_s : 0;
        for (const auto& [key, values] : input_.running.own)
            longest_s = std::max(longest_s, genome_.describe(values).reach_s);
        result_.calibration.wanted_reach_s = longest_s;
        partition_ =
            input_.history.partitions(partition_length(goal_.options, longest_s, input_.calibration), 1).front();
        result_.partition = partition_.length();
        if (!input_.due.empty() && !has_flow_limit()) partition_ = only_of(input_.due, partition_);
        if (!try_running()) return result_;

        if (input_.offered) {
            try_each([&](const std::string& key) {
                const auto offered = input_.offered->own.find(key);
                return offered != input_.offered->own.end() && !offered->second.empty() ? offered->second
                                                                                        : running(key);
            });
        } else {
            search();
        }
        conclude();
        return result_;
    }

private:
    [[nodiscard]] const ParameterValues& running(const std::string& key) const { return input_.running.of(key); }
    [[nodiscard]] bool has_flow_limit() const {
        return std::ranges::any_of(goal_.limits, [](const Limit& limit) { return limit.term.is_flow(); });
    }
    [[nodiscard]] bool fits(const Setting& setting) const { return overreach(setting, partition_.seconds()) == 0; }
    // Each limit outweighs those after it.
    [[nodiscard]] double weight_of(size_t limit) const {
        return std::pow(4, std::min<size_t>(goal_.limits.size() - 1 - limit, 4));
    }

    SensorResults replay_with(const Parameters& parameters) {
        double lead_s = genome_.describe(parameters.values).lead_s;
        for (const auto& [key, values] : parameters.own) lead_s = std::max(lead_s, genome_.describe(values).lead_s);
        ++result_.replays;
        return replay_each(*input_.graph, goal_, input_.head_shares, partition_, parameters, lead_s);
    }

    bool try_running() {
        if (genome_.genes().empty() || !yield_()) return false;
        const SensorResults results = replay_with(input_.running);
        double rows = 0;
        for (const auto& [key, result] : results) {
            if (result.rows == 0 || !fits(genome_.describe(running(key)))) continue;
            rows += result.rows;
            memories_s_[key] = memory_in_rows * partition_.seconds() / result.rows;
            if (auto option = assess(key, running(key), result, 0.5)) options_[key].push_back(std::move(*option));
        }
        if (input_.graph->is_banded() && rows > 0)
            result_.calibration.spacing_s = partition_.seconds() * static_cast<double>(memories_s_.size()) / rows;
        return !options_.empty();
    }

    void try_each(const std::function<ParameterValues(const std::string&)>& values_for) {
        Parameters tried{0, input_.running.values};
        bool is_new = false;
        for (const auto& [key, options] : options_) {
            const ParameterValues values = values_for(key);
            const bool is_worth =
                fits(genome_.describe(values)) && std::ranges::count(options, values, &Option::values) == 0;
            is_new = is_new || is_worth;
            tried.own[key] = is_worth ? values : running(key);
        }
        if (!is_new || !yield_()) return;
        for (const auto& [key, result] : replay_with(tried)) {
            if (!options_.contains(key) || tried.own.at(key) == running(key) || result.rows == 0) continue;
            if (auto option = assess(key, tried.own.at(key), result, 1)) options_[key].push_back(std::move(*option));
        }
    }

    // Each parameter alone, and of several also some together.
    void search() {
        result_.mode = TuningOptions::Mode::batch;
        const size_t genes = genome_.genes().size();
        for (size_t turn = 0; turn + 1 < (genes == 1 ? steps.size() + 1 : most_replays); ++turn) {
            std::vector<double> move(genes);
            const size_t number = turn + (genes > 2 ? rng_.below(genes * steps.size()) : 0);
            move[(number / steps.size()) % genes] = std::log(steps.at(number % steps.size()));
            if (turn >= 2 * steps.size()) move[rng_.below(genes)] += std::log(steps.at(rng_.below(steps.size())));
            try_each([&](const std::string& key) {
                std::vector<double> moved = genome_.encode(running(key));
                std::ranges::transform(moved, move, moved.begin(), std::plus());
                return genome_.decode(moved).values;
            });
        }
    }

    // The mean of `of(figure)`, in which older rows count for less. Null if there are none.
    [[nodiscard]] double recent_mean(const std::string& key, const SensorResult::Figures& figures,
                                     const auto& of) const {
        const double memory_s = memories_s_.at(key);
        double sum = 0;
        double weights = 0;
        for (const auto& [time, figure] : figures) {
            const double weight = std::exp(std::max(-30.0, to_seconds(time - figures.back().first) / memory_s));
            sum += weight * of(figure);
            weights += weight;
        }
        return sum / weights;
    }

    // A new setting needs the whole margin, and the running one half, so that the sensor does not flap.
    std::optional<Option> assess(const std::string& key, const ParameterValues& values, const SensorResult& result,
                                 double margin_factor) {
        constexpr double far = 3;  // An excess beyond it is no worse.
        Option option{values};
        std::vector<Figure> objectives;
        for (size_t i = 0; i < goal_.objectives.terms.size(); ++i) {
            const double power = goal_.objectives.terms[i].term.aspect == Aspect::error ? 2 : 1;
            const double mean = recent_mean(key, result.figures[goal_.limits.size() + i],
                                            [&](double figure) { return std::pow(std::min(figure, 1e50), power); });
            if (is_null(scorer_.references[i])) scorer_.references[i] = std::pow(mean, 1 / power);
            objectives.push_back({std::pow(mean, 1 / power)});
        }
        option.total = option.cost = scorer_.score({values}, objectives).cost;
        const auto debts = input_.debts.find(key);
        for (size_t i = 0; i < goal_.limits.size(); ++i) {
            const Limit& limit = goal_.limits[i];
            if (result.figures[i].empty()) return std::nullopt;
            if (!limit.term.is_of_rows()) {
                option.misses.push_back(limit.term.is_flow() ? result.figures[i].front().second * partition_.scale()
                                                             : 0);
                continue;
            }
            const double margin = limit.term.aspect == Aspect::confidence ? 0.05 * margin_factor : 0;
            const auto excess = [&](double figure) {
                return std::clamp(excess_over(limit, figure) + margin, -far, far);
            };
            option.misses.push_back(
                recent_mean(key, result.figures[i], [&](double figure) { return excess(figure) > 0 ? 1 : 0; }));
            const double debt = debts != input_.debts.end() && i < debts->second.size() ? debts->second[i] : 0;
            // Where most rows miss, it counts by how much.
            option.total += weight_of(i) * usual_price * std::exp(price_of_debt * debt) *
                            (option.misses.back() + std::max(0.0, recent_mean(key, result.figures[i], excess)));
        }
        return option;
    }

    // `prices` is by limit, for each unit of a flow.
    static const Option& best_of(const std::vector<Option>& options, const std::vector<double>& prices) {
        return *std::ranges::min_element(options, {}, [&](const Option& option) {
            return std::inner_product(prices.begin(), prices.end(), option.misses.begin(), option.total) -
                   (&option == options.data() ? least_gain : 0);
        });
    }

    [[nodiscard]] double total_flow(size_t limit, const std::vector<double>& prices) const {
        double total = 0;
        for (const auto& [key, options] : options_) total += best_of(options, prices).misses[limit];
        return total;
    }

    // A limit on a flow is on all sensors together, so they pay one price for it: the lowest that keeps it.
    [[nodiscard]] std::vector<double> flow_prices() const {
        std::vector<double> prices(goal_.limits.size());
        for (size_t i = 0; i < prices.size(); ++i) {
            const Limit& limit = goal_.limits[i];
            if (!limit.term.is_flow() || limit.value <= 0) continue;
            const double unit = static_cast<double>(options_.size()) / limit.value;
            for (double price = 0.01; !limit.is_kept_by(total_flow(i, prices) * 1.01); price *= 1.1) {
                if (price > (i == 0 ? 1e3 : 1) * weight_of(i) * usual_price) break;
                prices[i] = price * unit;
            }
        }
        return prices;
    }

    void conclude() {
        constexpr double too_many = 0.15;
        const std::vector<double> prices = flow_prices();
        Parameters proposal{input_.running.epoch, input_.running.values};
        result_.infeasible.resize(goal_.limits.size());
        for (const auto& [key, options] : options_) {
            const Option& best = best_of(options, prices);
            if (&best != options.data()) {
                proposal.own[key] = best.values;
                result_.reasons[key] = reason_for(options.front(), best);
            }
            for (size_t i = 0; &best == options.data() && i < goal_.limits.size(); ++i)
                if (goal_.limits[i].term.is_of_rows() && best.misses[i] > too_many) result_.infeasible[i] = true;
        }
        for (size_t i = 0; i < goal_.limits.size(); ++i) {
            if (goal_.limits[i].term.is_flow() && proposal.own.empty())
                result_.infeasible[i] = !goal_.limits[i].is_kept_by(total_flow(i, prices));
            result_.expects.push_back(!result_.infeasible[i]);
        }
        if (!proposal.own.empty()) result_.proposal = std::move(proposal);
    }

    [[nodiscard]] SwapReason reason_for(const Option& before, const Option& after) const {
        for (size_t i = 0; i < goal_.limits.size() && after.cost >= before.cost; ++i) {
            const Limit& limit = goal_.limits[i];
            if (after.misses[i] >= before.misses[i] && (before.misses[i] < 1 || limit.term.is_flow())) continue;
            if (limit.term.is_flow()) return {"requirement", limit.text() + " is of all sensors together"};
            return {"requirement",
                    fmt::format("{} was at risk in {:.0f}% of the sensor's rows, and should now be in {:.0f}%",
                                limit.text(), 100 * before.misses[i], 100 * after.misses[i])};
        }
        return after.cost < before.cost
                   ? reason_of_saving(goal_, after.cost - before.cost)
                   : SwapReason{"requirement", "the sensor's rows should come closer to the limits"};
    }

    const RoundInput& input_;
    const Goal& goal_;
    const YieldFn& yield_;
    Genome genome_;
    Scorer scorer_;  // Of the objectives alone.
    Rng rng_;
    Partition partition_;
    std::map<std::string, std::vector<Option>> options_;  // By sensor. The running one comes first.
    std::map<std::string, double> memories_s_;
    RoundResult result_;
};

}  // namespace

RoundResult run_sensor_round(const RoundInput& input, const YieldFn& yield) {
    return SensorRound(input, yield).run();
}

}  // namespace decant
