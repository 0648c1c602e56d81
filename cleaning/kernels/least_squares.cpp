#include "cleaning/kernels/least_squares.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace decant {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

// A pivot below this share of its column's sum of squares means that the other columns explain it.
constexpr double least_pivot = 1e-10;
constexpr double never = std::numeric_limits<double>::infinity();

// Tries every subset. Taking a block in sweeps it out of the later ones, so each subset costs little.
class Enumeration {
public:
    explicit Enumeration(const NormalEquations& equations)
        : equations_(equations),
          sums_(equations.blocks.size() + 1, equations.sums),
          squares_(equations.blocks.size(), never),
          best_(squares_.size()) {
        sums_[0].diagonal() += equations.penalties;
        if (equations.has_intercept) sweep(sums_[0], 0);
        extend(0);
    }

    std::vector<BlockSet> take() { return std::move(best_); }

private:
    // Eliminates the column from the later ones. Only the lower triangle is kept up.
    void sweep(MatrixXd& sums, Index column) const {
        const double pivot = sums(column, column);
        if (pivot <= least_pivot * equations_.sums(column, column)) return;
        for (Index later = column + 1; later < sums.cols(); ++later) {
            const Index rest = sums.rows() - later;
            sums.col(later).tail(rest) -= sums(later, column) / pivot * sums.col(column).tail(rest);
        }
    }

    void extend(size_t from) {
        const size_t size = taken_.size();
        for (size_t next = from; next < equations_.blocks.size(); ++next) {
            const ColumnBlock& block = equations_.blocks[next];
            MatrixXd& sums = sums_[size + 1];
            const Index rest = sums.rows() - block.first;
            sums.bottomRightCorner(rest, rest) = sums_[size].bottomRightCorner(rest, rest);
            for (Index column = block.first; column < block.first + block.width; ++column) sweep(sums, column);
            taken_.push_back(next);
            // Among equal subsets the first stays, whatever the rounding.
            const double squares = sums(sums.rows() - 1, sums.rows() - 1);
            if (squares < squares_[size] - (1e-12 * equations_.sums(sums.rows() - 1, sums.rows() - 1)))
                std::tie(squares_[size], best_[size]) = std::pair(squares, taken_);
            extend(next + 1);
            taken_.pop_back();
        }
    }

    const NormalEquations& equations_;
    std::vector<MatrixXd> sums_;  // The sums of products, by the size of the subset.
    std::vector<double> squares_;
    std::vector<BlockSet> best_;
    BlockSet taken_;
};

// Puts the best of the blocks that are not in the set at its place. False if that is the one which was there.
bool improve(const NormalEquations& equations, BlockSet& set, size_t place) {
    const size_t before = set[place];
    std::pair<double, size_t> best{never, before};
    for (size_t block = 0; block < equations.blocks.size(); ++block) {
        set[place] = block;
        if (std::ranges::count(set, block) == 1)
            best = std::min(best, {LeastSquares(equations, set).penalised_squares, block});
    }
    set[place] = best.second;
    return best.second != before;
}

std::vector<BlockSet> stepwise(const NormalEquations& equations) {
    constexpr size_t largest_to_swap = 6;
    std::vector<BlockSet> sets;
    BlockSet set;
    while (set.size() < equations.blocks.size()) {
        set.push_back(0);
        improve(equations, set, set.size() - 1);
        for (size_t place = 0; place + 1 < set.size() && set.size() <= largest_to_swap; ++place)
            improve(equations, set, place);
        std::ranges::sort(sets.emplace_back(set));
    }
    return sets;
}

}  // namespace

NormalEquations::NormalEquations(const Eigen::Ref<const MatrixXd>& design, std::vector<ColumnBlock> its_blocks,
                                 bool intercept)
    : sums(MatrixXd::Zero(design.cols(), design.cols())),
      rows(static_cast<double>(design.rows())),
      has_intercept(intercept),
      blocks(std::move(its_blocks)),
      penalties(VectorXd::Zero(design.cols())) {
    sums.triangularView<Eigen::Lower>() = design.transpose() * design;
    sums = sums.selfadjointView<Eigen::Lower>();
    for (const ColumnBlock& block : blocks)
        if (block.is_penalised) penalties.segment(block.first + 1, block.width - 1).setConstant(1);
}

// Cholesky's factor, a row at a time.
LeastSquares::LeastSquares(const NormalEquations& equations, const BlockSet& blocks) {
    std::vector<Index> columns(equations.has_intercept ? 1 : 0, 0);
    for (const size_t block : blocks)
        for (Index i = 0; i < equations.blocks[block].width; ++i) columns.push_back(equations.blocks[block].first + i);
    factor_.resize(std::ssize(columns), std::ssize(columns));
    for (const Index column : columns) {
        const Index size = std::ssize(used_);
        auto entries = factor_.col(size);
        for (Index i = 0; i < size; ++i)
            entries[i] =
                (equations.sums(used_[static_cast<size_t>(i)], column) - factor_.col(i).head(i).dot(entries.head(i))) /
                factor_(i, i);
        const double pivot =
            equations.sums(column, column) + equations.penalties[column] - entries.head(size).squaredNorm();
        if (pivot <= least_pivot * equations.sums(column, column)) continue;
        entries[size] = std::sqrt(pivot);
        used_.push_back(column);
    }
    factor_.conservativeResize(std::ssize(used_), std::ssize(used_));
    const Index last = equations.sums.cols() - 1;
    const VectorXd products = equations.sums.col(last).head(last);
    coefficients = solve(products);
    penalised_squares = std::max(0.0, equations.sums(last, last) - coefficients.dot(products));
}

VectorXd LeastSquares::solve(const VectorXd& products) const {
    const auto upper = factor_.triangularView<Eigen::Upper>();
    const VectorXd part = products(used_);
    VectorXd all = VectorXd::Zero(products.size());
    all(used_) = upper.solve(upper.transpose().solve(part)).eval();
    return all;
}

MatrixXd LeastSquares::inverse() const {
    const MatrixXd half =
        factor_.triangularView<Eigen::Upper>().solve(MatrixXd::Identity(factor_.rows(), factor_.rows()));
    MatrixXd all = MatrixXd::Zero(coefficients.size(), coefficients.size());
    all(used_, used_) = (half * half.transpose()).eval();
    return all;
}

// Fellner and Schall's update, which moves all the penalties at once.
double choose_penalties(NormalEquations& equations, const BlockSet& blocks, double overlap) {
    constexpr int most_rounds = 15;
    constexpr double settled = 0.02;
    double freedom = 0;
    for (int round = 0; round < most_rounds; ++round) {
        const LeastSquares fit(equations, blocks);
        const auto penalties = equations.penalties.head(fit.coefficients.size());
        const VectorXd shrunk = fit.inverse().diagonal().cwiseProduct(penalties);
        const double before = std::exchange(freedom, static_cast<double>(fit.used().size()) - shrunk.sum());
        if (shrunk.sum() == 0 || std::abs(freedom - before) < settled || round + 1 == most_rounds) break;
        const double squares = fit.penalised_squares - fit.coefficients.cwiseAbs2().dot(penalties);
        const double variance = overlap * std::max(squares, 0.0) / std::max(1.0, equations.rows - freedom);
        for (const size_t number : blocks) {
            const auto [first, width, is_penalised] = equations.blocks[number];
            if (!is_penalised) continue;
            const double its_freedom = static_cast<double>(width - 1) - shrunk.segment(first + 1, width - 1).sum();
            const double size = fit.coefficients.segment(first + 1, width - 1).squaredNorm();
            const double penalty = size > 0 ? variance * its_freedom / size : never;
            equations.penalties.segment(first + 1, width - 1)
                .setConstant(std::clamp(penalty, 1e-6 * equations.rows, 1e6 * equations.rows));
        }
    }
    return freedom;
}

std::vector<BlockSet> best_subsets(const NormalEquations& equations) {
    constexpr double most_work = 1e6;
    if (equations.blocks.empty()) return {};
    const auto count = static_cast<double>(equations.blocks.size());
    const double work = std::exp2(count) * std::pow(static_cast<double>(equations.sums.cols()) / count, 2.5);
    return work <= most_work ? Enumeration(equations).take() : stepwise(equations);
}

}  // namespace decant
