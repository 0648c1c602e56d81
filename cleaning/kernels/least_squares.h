// Penalised least squares and best subsets, from the sums of products of a design's columns.
#pragma once

#include <Eigen/Core>
#include <vector>

namespace decant {

// The columns of one term.
struct ColumnBlock {
    Eigen::Index first;
    Eigen::Index width;
    bool is_penalised;  // The penalty spares its first column.
};

// The target is the last column.
struct NormalEquations {
    Eigen::MatrixXd sums;
    double rows = 0;
    bool has_intercept = true;  // The intercept is the first column.
    std::vector<ColumnBlock> blocks;
    Eigen::VectorXd penalties;

    NormalEquations(const Eigen::Ref<const Eigen::MatrixXd>& design, std::vector<ColumnBlock> its_blocks,
                    bool intercept);
};

using BlockSet = std::vector<size_t>;

// A column that the earlier ones explain is left out, and has a coefficient of 0.
class LeastSquares {
public:
    LeastSquares(const NormalEquations& equations, const BlockSet& blocks);

    // For these sums of each column with a target. Both cover all the columns but the last.
    [[nodiscard]] Eigen::VectorXd solve(const Eigen::VectorXd& products) const;
    [[nodiscard]] Eigen::MatrixXd inverse() const;
    [[nodiscard]] const std::vector<Eigen::Index>& used() const { return used_; }

    Eigen::VectorXd coefficients;
    double penalised_squares = 0;

private:
    std::vector<Eigen::Index> used_;
    Eigen::MatrixXd factor_;
};

// Sets the penalties by restricted maximum likelihood, if `overlap` rows are worth one. Returns the effective number of
// coefficients.
double choose_penalties(NormalEquations& equations, const BlockSet& blocks, double overlap);

// For each size from 1, the blocks that leave the least squares: of all subsets, or stepwise if those are too many.
std::vector<BlockSet> best_subsets(const NormalEquations& equations);

}  // namespace decant
