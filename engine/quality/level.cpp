#include "engine/quality/level.h"

#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>

#include "engine/data/quality.h"

namespace decant {
namespace {

namespace policies = boost::math::policies;
using Policy = policies::policy<policies::promote_double<false>, policies::domain_error<policies::ignore_error>,
                                policies::overflow_error<policies::ignore_error>,
                                policies::evaluation_error<policies::ignore_error>>;
using Normal = boost::math::normal_distribution<double, Policy>;

}  // namespace

double normal_quantile(double probability) {
    return quantile(Normal(), probability);
}

double normal_probability(double below) {
    return cdf(Normal(), below);
}

Level::Level(double probability) : probability_(probability), z_(normal_quantile((1 + probability) / 2)) {}

double Level::estimation_factor(double degrees_of_freedom) const {
    if (degrees_of_freedom <= 0) return unknown;
    const boost::math::students_t_distribution<double, Policy> student(degrees_of_freedom);
    return variance(quantile(student, (1 + probability_) / 2));
}

double Level::simultaneous_factor(double count) const {
    return variance(normal_quantile((1 - probability_) / (2 * count)));
}

}  // namespace decant
