#include "optimizer/proof/satisfiability.h"

#include <cmath>
#include <fmt/format.h>
#include <queue>

#include "engine/base/text.h"
#include "optimizer/proof/bounds.h"

namespace decant {
namespace {

using Box = std::vector<Range>;

// Branch and bound: it halves the ranges, and drops each part in which even the best figures break a limit.
class Prover {
public:
    explicit Prover(const Plan& plan) : graph_(std::make_shared<Plan>(plan)) {
        const Genome genome(graph_, std::vector<double>(graph_.taps().size(), 1),
                            std::vector<std::optional<double>>(plan.tunables.size()));
        for (const Tunable& tunable : plan.tunables) {
            steps_.push_back(genome.step_of(whole_.size()));
            whole_.push_back({tunable.lowest, tunable.highest});
        }
    }

    // A bound on the last limit's figure while the others are kept, if it breaks that limit.
    [[nodiscard]] std::optional<double> refute(const std::vector<Limit>& limits) const {
        const Limit& last = limits.back();
        const double sign = last.term.more_is_better() ? 1 : -1;
        // Best first: the box with the best bound, and of equals the newest, which is the smallest.
        using Entry = std::tuple<double, size_t>;
        std::priority_queue<Entry> open;
        std::vector<Box> boxes;
        const auto offer = [&](Box box) {
            const BoundPropagator best(graph_, box);
            for (size_t i = 0; i + 1 < limits.size(); ++i)
                if (!limits[i].is_kept_by(best.figure(limits[i].term))) return;
            open.emplace(sign * best.figure(last.term), boxes.size());
            boxes.push_back(std::move(box));
        };
        offer(whole_);
        const size_t most =
            std::max<size_t>(limits::proof_steps * 10 / std::max<size_t>(10, graph_.nodes().size()), 20);
        while (!open.empty() && boxes.size() < most) {
            const std::optional<std::pair<Box, Box>> halves = halve(boxes[std::get<1>(open.top())]);
            if (!halves) break;
            open.pop();
            offer(halves->second);
            offer(halves->first);
        }
        if (open.empty() || last.is_kept_by(sign * std::get<0>(open.top()))) return std::nullopt;
        return sign * std::get<0>(open.top());
    }

private:
    // Splits a box along its widest range. Nothing, if all ranges are as good as points.
    [[nodiscard]] std::optional<std::pair<Box, Box>> halve(const Box& box) const {
        constexpr double narrow = 1 + 1e-5;
        const auto widest =
            std::ranges::max_element(box, {}, [](const Range& range) { return range.highest / range.lowest; });
        if (widest == box.end() || widest->highest < widest->lowest * narrow) return std::nullopt;
        const auto i = static_cast<size_t>(widest - box.begin());
        const double middle = std::sqrt(widest->lowest * widest->highest);
        const double step = steps_[i];
        std::pair halves{box, box};
        halves.first[i].highest = step > 0 ? std::max(widest->lowest, step * std::floor(middle / step)) : middle;
        halves.second[i].lowest = step > 0 ? std::min(widest->highest, step * (std::floor(middle / step) + 1)) : middle;
        return halves;
    }

    Graph graph_;
    Box whole_;
    std::vector<double> steps_;
};

// The limit at `bound`, rounded to three digits towards what is feasible.
Limit nearest_to(Limit limit, double bound) {
    const double shown = bound * to_seconds(limit.per);
    const double unit = std::pow(10, std::floor(std::log10(shown)) - 2);
    const double units =
        limit.term.more_is_better() ? std::floor((shown / unit) + 1e-9) : std::ceil((shown / unit) - 1e-9);
    limit.value = shown > 0 ? units * unit / to_seconds(limit.per) : 0;
    return limit;
}

const char* cause_for(Aspect aspect) {
    switch (aspect) {
        case Aspect::accuracy: return "no stage takes away the declared ACCURACY";
        case Aspect::confidence: return "the windows are too small for the declared NOISE";
        case Aspect::completeness: return "completeness is at most 1 or 100%, and less where SAMPLE fills in rows";
        case Aspect::amount: return "the windows do not hold so many readings";
        case Aspect::timeliness: return "a row waits for its window, and for the LATENESS";
        case Aspect::granularity: return "the windows are longer than that";
        case Aspect::quality_window: return "QUALITY WINDOW is larger than that";
        case Aspect::rows: return "even one sensor gives more rows";
        default: return "even one sensor gives more values";
    }
}

}  // namespace

Status check_satisfiable(const Plan& plan, const std::vector<Limit>& limits) {
    const Prover prover(plan);
    std::vector<Limit> so_far;
    for (const Limit& limit : limits) {
        so_far.push_back(limit);
        const std::optional<double> bound = prover.refute(so_far);
        if (!bound) continue;
        for (size_t i = so_far.size() - 1; i-- > 0;) {
            std::vector<Limit> fewer = so_far;
            fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(i));
            if (prover.refute(fewer)) so_far = fewer;
        }
        const auto others = collect(std::span(so_far).first(so_far.size() - 1), &Limit::text);
        const std::string conflict = others.empty() ? fmt::format(": {}", cause_for(limit.term.aspect))
                                                    : " together with " + join(others, " and ");
        return Error{"unsatisfiable", limit.text() + " can never be met" + conflict,
                     "the nearest limit that would do is " + nearest_to(limit, *bound).text(), limit.span};
    }
    return Ok{};
}

}  // namespace decant
