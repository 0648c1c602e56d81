// The rows that one fit is made from.
#pragma once

#include "engine/base/collect.h"
#include "engine/plan/model.h"

namespace decant {

enum class Role : uint8_t { trains, validates, only_validates };

struct Segment {
    // A row is these, and then its predictors. A text is its place among the levels.
    static constexpr size_t target = 0;
    static constexpr size_t accuracy = 1;
    static constexpr size_t role = 2;
    static constexpr size_t first_predictor = 3;

    std::vector<Variable> predictors;
    std::vector<std::vector<std::string>> levels;  // The texts seen, by predictor.
    std::vector<double> cells;
    bool has_roles = false;  // The query gives the roles. If not, the newest quarter validates.
    bool is_refit = false;

    [[nodiscard]] size_t width() const { return first_predictor + predictors.size(); }
    [[nodiscard]] size_t rows() const { return cells.size() / width(); }
    [[nodiscard]] double at(size_t row, size_t place) const { return cells[(row * width()) + place]; }
    [[nodiscard]] double predictor(size_t row, size_t number) const { return at(row, first_predictor + number); }
    [[nodiscard]] bool has_target_in_last(size_t count) const {
        for (size_t row = rows() - std::min(count, rows()); row < rows(); ++row)
            if (!is_null(at(row, target))) return true;
        return false;
    }
};

struct FitOptions {
    enum class Family : uint8_t { linear, polynomial, gam, best };

    Family family = Family::best;
    size_t degree = 0;  // 0: whichever of 2 and 3 is better.
    bool selects = true;
    bool has_intercept = true;
    bool drops_outliers = true;
    bool favours_new_rows = false;
};

FitOrError fit_segment(const Segment& segment, const FitOptions& options);

}  // namespace decant
