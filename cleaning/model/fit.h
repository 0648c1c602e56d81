// A fitted regression. It never changes, so any thread may predict with it.
#pragma once

#include "cleaning/model/term.h"
#include "engine/data/column.h"

namespace decant {

// One subset of the predictors in one family, as it did on the validation rows.
struct Candidate {
    std::string family;
    size_t degree = 0;  // The degree, if it is a polynomial.
    std::vector<size_t> predictors{};
    double error = 0;
    bool is_chosen = false;
};

struct Prediction {
    Measurement measurement;
    double leverage = 0;  // How much less sure it is here, as a share of the usual variance.
    bool is_in_range = true;
};

struct Fit {
    std::string family;
    std::vector<ModelTerm> terms;
    std::vector<double> coefficients;  // The intercept, and then each term's.
    std::vector<double> covariance;    // Theirs, over the variance of a row: the lower triangle, row by row.
    double error = 0;                  // Root mean square: on the validation rows, or the fitted ones if that is more.
    double tail = 1;                   // The factor on its square that long tails call for.
    double freedom = 0;                // The degrees of freedom of `error`.
    double correlation = 0;            // The correlation of one row's error with the next.
    double accuracy = 0;               // The accuracy of the target column.
    size_t rows = 0;
    std::vector<Candidate> candidates{};
    std::vector<std::string> notes{};  // What was left out, and why.
    bool is_final = false;             // No refit will follow.

    // Null if a predictor that it uses is null, has an unknown text, or is far out of range.
    [[nodiscard]] Prediction predict(std::span<const Column> predictors, size_t row) const;
};

}  // namespace decant
