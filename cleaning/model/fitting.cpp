// From a segment to a fit. For each family and size, the subset is the one that fits the training rows best. The
// validation rows choose among those, and the winner is fitted on all the rows.
#include <fmt/format.h>

#include "cleaning/kernels/least_squares.h"
#include "cleaning/kernels/median.h"
#include "cleaning/model/fit.h"
#include "cleaning/model/screen.h"

namespace decant {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using Family = FitOptions::Family;

constexpr size_t fewest_validation_rows = 3;

struct Form {
    std::string family;
    size_t degree = 0;  // 0 for splines.
};

// The simplest first.
std::vector<Form> forms_for(const FitOptions& options) {
    std::vector<Form> forms;
    const auto wants = [&](Family family) { return options.family == family || options.family == Family::best; };
    if (wants(Family::linear)) forms.push_back({"linear", 1});
    if (wants(Family::polynomial))
        for (const size_t degree : options.degree > 0 ? std::vector{options.degree} : std::vector<size_t>{2, 3})
            forms.push_back({"polynomial", degree});
    if (wants(Family::gam)) forms.push_back({"gam", 0});
    return forms;
}

// The correlation of each miss with the next.
double correlation_of(const VectorXd& misses) {
    const double squares = misses.squaredNorm();
    const Index pairs = misses.size() - 1;
    return squares > 0 && std::isfinite(squares)
               ? std::clamp(misses.head(pairs).dot(misses.tail(pairs)) / squares, 0.0, 0.95)
               : 0;
}

class Fitter {
public:
    Fitter(const Segment& segment, const FitOptions& options)
        : segment_(segment), options_(options), screened_(screen(segment, options.drops_outliers)) {}

    FitOrError fit() {
        const std::vector<Form> forms = forms_for(options_);
        if (screened_.rows.size() < 2) return too_few();
        std::vector<double> targets =
            collect(screened_.rows, [&](size_t row) { return segment_.at(row, Segment::target); });
        // An outage must not put an empty fit in the place of a good one.
        const auto [lowest, highest] = std::ranges::minmax(targets);
        if (segment_.is_refit && (screened_.terms.empty() || lowest == highest))
            return Error{"cannot_fit",
                         screened_.terms.empty() ? "every predictor is missing or constant" : "the target is stuck"};
        offset_ = options_.has_intercept ? median_of(targets) : 0;
        constexpr int most_passes = 3;
        for (int pass = 0; pass < most_passes && drop_outliers(forms.back()); ++pass) continue;
        if (outliers_ > 0) screened_.notes.push_back(fmt::format("{} rows are left out as outliers", outliers_));
        split_rows();
        if (validation_.size() >= fewest_validation_rows)
            for (const Form& form : forms) try_form(form);
        if (!trials_.empty()) return finish(with_untried(choose(), forms.front()));
        screened_.notes.emplace_back(screened_.terms.empty() ? "no predictor is of use, so it gives the mean"
                                                             : "too few rows to validate, so nothing is selected");
        return finish({.terms = terms_of(forms.front()), .candidate = {forms.front().family}});
    }

private:
    struct Trial {
        std::vector<ModelTerm> terms;
        Candidate candidate;
        VectorXd misses{};  // On the validation rows.
        double score = 0;
    };

    [[nodiscard]] Error too_few() const {
        return {"too_few_rows", fmt::format("only {} of the segment's {} rows can be used, which is too few",
                                            screened_.rows.size(), segment_.rows())};
    }

    [[nodiscard]] std::vector<ModelTerm> terms_of(const Form& form) const {
        std::vector<ModelTerm> terms = screened_.terms;
        for (ModelTerm& term : terms) {
            if (term.kind == ModelTerm::Kind::levels) continue;
            term.kind = form.degree > 0 ? ModelTerm::Kind::powers : ModelTerm::Kind::spline;
            term.degree = form.degree;
            term.is_centred = options_.has_intercept;
        }
        return terms;
    }

    static std::vector<ColumnBlock> blocks_of(const std::vector<ModelTerm>& terms) {
        std::vector<ColumnBlock> blocks;
        blocks.reserve(terms.size());
        for (const ModelTerm& term : terms)
            blocks.push_back({blocks.empty() ? 1 : blocks.back().first + blocks.back().width,
                              static_cast<Index>(term.width()), term.is_penalised()});
        return blocks;
    }

    static BlockSet all_of(const std::vector<ModelTerm>& terms) {
        BlockSet all(terms.size());
        std::iota(all.begin(), all.end(), 0);
        return all;
    }

    // The intercept, the terms, and the target.
    [[nodiscard]] MatrixXd design(const std::vector<ModelTerm>& terms, const std::vector<size_t>& rows) const {
        size_t width = 2;
        for (const ModelTerm& term : terms) width += term.width();
        MatrixXd matrix(std::ssize(rows), static_cast<Index>(width));
        std::vector<double> columns(width, 1);
        for (Index place = 0; place < matrix.rows(); ++place) {
            const size_t row = rows[static_cast<size_t>(place)];
            size_t first = 1;
            for (const ModelTerm& term : terms) {
                double value = segment_.predictor(row, term.predictor);
                if (term.kind == ModelTerm::Kind::levels)
                    value = static_cast<double>(
                        std::ranges::find(term.levels, segment_.levels[term.predictor][static_cast<size_t>(value)]) -
                        term.levels.begin());
                term.expand(value, std::span(columns).subspan(first, term.width()));
                first += term.width();
            }
            columns.back() = segment_.at(row, Segment::target) - offset_;
            matrix.row(place) = Eigen::Map<const VectorXd>(columns.data(), matrix.cols());
        }
        return matrix;
    }

    // Where errors last, the relation itself is drifting, so newer rows count for more.
    [[nodiscard]] MatrixXd faded(MatrixXd matrix) const {
        constexpr double strongest_fading = 4;
        if (!options_.favours_new_rows) return matrix;
        const VectorXd weights = VectorXd::LinSpaced(matrix.rows(), -strongest_fading * correlation_, 0).array().exp();
        matrix.array().colwise() *= (weights / weights.mean()).array().sqrt();
        return matrix;
    }

    // How many rows are worth one that is independent.
    [[nodiscard]] double overlap() const { return (1 + correlation_) / (1 - correlation_); }

    static VectorXd misses_of(const MatrixXd& design, const VectorXd& coefficients) {
        return design.col(design.cols() - 1) - (design.leftCols(design.cols() - 1) * coefficients);
    }

    // By a first fit with all the terms, and only where they would spoil it: long tails alone are left as they are.
    bool drop_outliers(const Form& form) {
        constexpr double sigmas = 6;
        constexpr double telling_share = 0.3;
        const std::vector<ModelTerm> terms = terms_of(form);
        const MatrixXd matrix = design(terms, screened_.rows);
        if (matrix.rows() < std::max<Index>(30, 2 * matrix.cols())) return false;
        const VectorXd misses = misses_of(
            matrix, LeastSquares({matrix, blocks_of(terms), options_.has_intercept}, all_of(terms)).coefficients);
        correlation_ = correlation_of(misses);
        if (!options_.drops_outliers || !misses.allFinite()) return false;
        std::vector<double> sizes(misses.begin(), misses.end());
        const Centre centre = centre_of(sizes);
        const double limit =
            std::max(sigmas * centre.sigma, 1e-6 * matrix.col(matrix.cols() - 1).cwiseAbs().maxCoeff());
        const Eigen::ArrayXd away = (misses.array() - centre.median).abs();
        // So many far rows are not outliers, but a shape that this family cannot follow.
        if (5 * (away > limit).count() > away.size() ||
            (away > limit).select(away.square(), 0).sum() <= telling_share * away.square().sum())
            return false;
        Index place = 0;
        outliers_ += std::erase_if(screened_.rows, [&](size_t) { return away[place++] > limit; });
        return true;
    }

    void split_rows() {
        const std::vector<size_t>& rows = screened_.rows;
        for (size_t place = 0; place < rows.size(); ++place) {
            auto role = static_cast<Role>(segment_.at(rows[place], Segment::role));
            if (!segment_.has_roles && place >= rows.size() - (rows.size() / 4)) role = Role::validates;
            (role == Role::trains ? training_ : validation_).push_back(rows[place]);
            if (role != Role::only_validates) fitted_.push_back(rows[place]);
        }
    }

    void try_form(const Form& form) {
        const std::vector<ModelTerm> terms = terms_of(form);
        if (terms.empty() || training_.empty()) return;
        NormalEquations equations(faded(design(terms, training_)), blocks_of(terms), options_.has_intercept);
        const MatrixXd held_out = design(terms, validation_);
        if (form.degree == 0) choose_penalties(equations, all_of(terms), overlap());
        for (const BlockSet& subset :
             options_.selects ? best_subsets(equations) : std::vector<BlockSet>(1, all_of(terms))) {
            const LeastSquares fit(equations, subset);
            if (subset.empty() || (form.degree > 0 ? fit.used().size() : 3 * subset.size()) >= training_.size())
                continue;
            Trial trial{{},
                        {form.family, form.family == "polynomial" ? form.degree : 0},
                        misses_of(held_out, fit.coefficients)};
            trial.candidate.error = trial.misses.norm() / std::sqrt(static_cast<double>(validation_.size()));
            for (const size_t block : subset) {
                trial.terms.push_back(terms[block]);
                trial.candidate.predictors.push_back(terms[block].predictor);
            }
            if (std::isfinite(trial.candidate.error)) trials_.push_back(std::move(trial));
        }
        spread_ = std::sqrt(equations.sums.bottomRightCorner(1, 1)(0, 0) / equations.rows);
    }

    // The simplest that is within 1% of the best. Where errors last, a few validation rows mislead easily: then each
    // is charged for how unsure its lead over the richest is.
    const Trial& choose() {
        constexpr double caution = 3;
        const Eigen::ArrayXd of_richest = trials_.back().misses.array().square();
        for (Trial& trial : trials_) {
            const Eigen::ArrayXd lead = trial.misses.array().square() - of_richest;
            const double doubt = std::sqrt((lead - lead.mean()).square().sum()) / static_cast<double>(lead.size());
            trial.score =
                std::sqrt(std::pow(trial.candidate.error, 2) + (caution * doubt * (std::sqrt(overlap()) - 1)));
        }
        const double most = (1.01 * std::ranges::min(trials_, {}, &Trial::score).score) + (1e-7 * spread_);
        Trial& chosen = *std::ranges::min_element(
            trials_, {}, [&](const Trial& trial) { return std::pair(trial.score > most, trial.terms.size()); });
        chosen.candidate.is_chosen = true;
        return chosen;
    }

    // A predictor that varies only in the validation rows has had no chance to show its worth.
    [[nodiscard]] Trial with_untried(Trial trial, const Form& form) const {
        for (const ModelTerm& term : terms_of(form)) {
            const auto differ = [&](size_t one, size_t next) {
                return segment_.predictor(one, term.predictor) != segment_.predictor(next, term.predictor);
            };
            if (std::ranges::adjacent_find(training_, differ) == training_.end() &&
                std::ranges::count(trial.terms, term.predictor, &ModelTerm::predictor) == 0)
                trial.terms.push_back(term);
        }
        return trial;
    }

    FitOrError finish(const Trial& trial) {
        const MatrixXd matrix = faded(design(trial.terms, fitted_));
        NormalEquations equations(matrix, blocks_of(trial.terms), options_.has_intercept);
        const double freedom = equations.rows - choose_penalties(equations, all_of(trial.terms), overlap());
        if (freedom < 1) return too_few();
        const LeastSquares solution(equations, all_of(trial.terms));
        const Index width = matrix.cols() - 1;
        VectorXd coefficients = solution.coefficients;
        // Sums of products lose half the digits, and solving again for what is left over brings them back.
        for (int pass = 0; pass < 2; ++pass)
            coefficients += solution.solve((matrix.leftCols(width).transpose() * misses_of(matrix, coefficients)) -
                                           equations.penalties.head(width).cwiseProduct(coefficients));
        const VectorXd misses = misses_of(matrix, coefficients);
        const MatrixXd inverse = solution.inverse();
        if (!std::isfinite(misses.squaredNorm()) || !inverse.allFinite())
            return Error{"cannot_fit", "the values are too large to fit"};

        auto fit = std::make_shared<Fit>(
            Fit{trial.candidate.family, trial.terms, {coefficients.begin(), coefficients.end()}, {}});
        fit->coefficients.front() += offset_;
        for (Index row = 0; row < width; ++row)
            for (Index column = 0; column <= row; ++column) fit->covariance.push_back(inverse(row, column));
        fit->error = std::max(misses.norm() / std::sqrt(freedom), trial.candidate.error);
        fit->freedom = freedom;
        describe_errors(*fit, trial.misses.size() > 0 ? trial.misses : misses);
        fit->rows = fitted_.size();
        for (const size_t row : fitted_) fit->accuracy += segment_.at(row, Segment::accuracy) / equations.rows;
        for (const Trial& other : trials_) fit->candidates.push_back(other.candidate);
        fit->notes = screened_.notes;
        for (size_t number = 0; number < trial.terms.size(); ++number)
            if (std::ranges::count(solution.used(), equations.blocks[number].first) == 0 &&
                trial.terms[number].is_straight())
                fit->notes.push_back(segment_.predictors[trial.terms[number].predictor].name +
                                     " is left out: the others explain it");
        return std::shared_ptr<const Fit>(fit);
    }

    static void describe_errors(Fit& fit, const VectorXd& misses) {
        constexpr double widest_tail = 2;
        const double squares = misses.squaredNorm();
        if (squares == 0) return;
        fit.correlation = correlation_of(misses);
        const double kurtosis = (misses.array().square() / squares).square().sum() * static_cast<double>(misses.size());
        fit.tail = std::clamp(1 + ((kurtosis - 3) / 6), 1.0, widest_tail);
        // Errors that last are fewer than the rows.
        fit.freedom = std::min(fit.freedom, std::max(5.0, static_cast<double>(misses.size()) * (1 - fit.correlation) /
                                                              (1 + fit.correlation)));
    }

    const Segment& segment_;
    const FitOptions& options_;
    Screened screened_;
    double offset_ = 0;
    double spread_ = 0;
    double correlation_ = 0;
    size_t outliers_ = 0;
    std::vector<size_t> training_;
    std::vector<size_t> validation_;
    std::vector<size_t> fitted_;
    std::vector<Trial> trials_;
};

}  // namespace

FitOrError fit_segment(const Segment& segment, const FitOptions& options) {
    return Fitter(segment, options).fit();
}

}  // namespace decant
