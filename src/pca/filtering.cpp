#include "pca/filtering.hpp"

#include <algorithm>
#include <cmath>

#include "core/checks.hpp"
#include "filter/filter_rules.hpp"

namespace gramian::detail {

void validate_pca_filter(const PcaOptions& options) {
  validate_filter(options.filter);
  validate_regularization(options.regularization);
  check_option(!std::holds_alternative<ConjugateGradient>(options.filter), "filter", "cg",
               "it depends on a target, and PCA has none");
  check_option(!std::holds_alternative<Lepski>(options.regularization), "regularization", "lepski",
               "it depends on a target, and PCA has none");
  if (options.steps) {
    validate_steps(options.filter, *options.steps);
    check_option(options.regularization.index() == 0, "steps", *options.steps,
                 "regularization is given too; they are two ways of giving lambda");
  }
}

Vector filter_weights_of(const Vector& variance, const PcaOptions& options, Report& report) {
  const Index positive = (variance.array() > 0).count();
  const double largest = positive > 0 ? variance(0) : 0;
  double regularization = positive > 0 ? variance(positive - 1) : 0;
  if (const auto* given = std::get_if<double>(&options.regularization)) regularization = *given;
  if (const auto* list = std::get_if<std::vector<double>>(&options.regularization)) {
    const auto distance = [&](double value) {
      return std::abs(std::log((value + 1e-300) / (regularization + 1e-300)));
    };
    regularization = *std::min_element(list->begin(), list->end(),
                                       [&](double a, double b) { return distance(a) < distance(b); });
  }
  std::optional<std::int64_t> steps = options.steps;
  if (is_iterative(options.filter) && !steps && regularization > 0) {
    const bool chosen = options.regularization.index() == 0;
    steps = steps_for(options.filter, chosen ? std::max(regularization, 1e-10 * largest) : regularization,
                      largest);
  }
  report.set("filter", filter_name(options.filter));
  report.set("regularization",
             steps ? regularization_after(options.filter, *steps, largest) : regularization);
  if (steps) report.set("steps", *steps);
  const Vector values = steps ? filter_values_after(options.filter, variance, *steps)
                              : filter_values(options.filter, variance, regularization);
  if (std::holds_alternative<Cutoff>(options.filter)) return (values.array() > 0).cast<double>();
  return variance.cwiseProduct(values);
}

}  // namespace gramian::detail
