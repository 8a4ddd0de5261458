// A Method is a preset. It is resolved here, once, into row policies and an estimator; no stage sees it.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "estimators/estimator.hpp"
#include "robust/row_policy.hpp"

namespace gramian::detail {

inline constexpr double kLargestContamination = 0.25;

enum class Task { features, covariance, pca, regression, outliers, cells, embedding, clustering };

// The options that bear on those two stages.
struct Robustness {
  std::optional<Method> method{};  // none: the empirical estimator, unless another is given
  std::optional<double> contamination{};
  GramEstimator estimator{};
  RowPolicy row_policy{};
  double epsilon = 0.1;
  int updates = 4;
  bool centred = true;
  bool has_columns = false;      // the result is a matrix of the columns
  bool shrinks_columns = false;  // and its shrinkage is left open

  [[nodiscard]] bool leaves_estimator_open() const;
  // It names no robust rule of its own.
  [[nodiscard]] bool has_plain_method() const;
};

template <class Options>
[[nodiscard]] Robustness robustness_part(const Options& options, const Kernel& kernel) {
  Robustness asked{options.method,     options.contamination, options.estimator,
                   options.row_policy, options.epsilon,       options.updates};
  if constexpr (requires { options.center; }) {
    asked.centred = options.center;
  } else {
    asked.centred = options.fit_intercept;
  }
  asked.has_columns = asked.shrinks_columns = kernel.is<Linear>();
  if constexpr (requires { options.shrinkage; }) asked.shrinks_columns &= !options.shrinkage;
  return asked;
}

template <class Options>
[[nodiscard]] Robustness robustness_part(const Options& options) {
  return robustness_part(options, options.kernel);
}

struct Stages {
  std::vector<const RowPolicyDefinition*> policies;  // in the order in which they run
  PolicySettings policy_settings;
  Estimator estimator;
  // The library was left to choose, or was told what it would have chosen. It may then weigh the marginal
  // likelihood.
  bool is_automatic = false;
  bool repairs_far_cells = false;  // see robust/bad_cells.hpp
  StageSummary summary{};
  std::vector<std::string> notes{};

  // The textbook algorithm, for which there are short cuts.
  [[nodiscard]] bool is_classical() const { return policies.empty() && estimator.definition->is_empirical; }
  [[nodiscard]] bool any_policy(bool RowPolicyDefinition::*trait, bool value = true) const;
  // Whether a stage reads this option, of those that only some do.
  [[nodiscard]] bool reads(std::string_view option) const;
};

// Whether wild cells are repaired. Any named method is the textbook's.
[[nodiscard]] bool repairs_cells(Method method, std::optional<double> contamination);

// Throws OptionError for a combination without meaning.
[[nodiscard]] Stages resolve_stages(Task task, const Robustness& asked, const KernelTraits& traits);

}  // namespace gramian::detail
