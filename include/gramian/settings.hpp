// Options by name, for front ends: the command line and Python both come through here, so that names,
// defaults and validation live in one place. Leave out what the user did not give.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "gramian/cells.hpp"
#include "gramian/classifier.hpp"
#include "gramian/gram_operator.hpp"
#include "gramian/outliers.hpp"
#include "gramian/spectral.hpp"

namespace gramian {

/// A user's own stage, for "projection", "estimator" and "row_policy". It is kept apart from the other
/// settings.
struct OwnStages {
  FeatureFunction projection{};
  GramEstimator estimator{};
  RowWeighting row_policy{};
};

/// Text is parsed as the option needs: "0.5", "true", "0.1,1,10", "500MB", "rbf+linear", "auto".
/// A list for "landmarks" holds row numbers, and a matrix holds points. A matrix for "projection" is a
/// subspace.
using Setting = std::variant<bool, double, std::string, std::vector<double>, RowMatrix, CustomKernel,
                             FittedKernel, CustomFilter>;
using Settings = std::map<std::string, Setting, std::less<>>;

/// The options of any fit, of a Gram operator or of its last stages. Throws OptionError for an unknown name,
/// a bad value or a combination without meaning.
template <class Options>
[[nodiscard]] Options options_from(const Settings& settings, const OwnStages& own = {});

struct OptionHelp {
  std::string name;
  std::string value;  ///< "NUMBER", "NAME" and so on; empty for a switch
  std::string text;
  std::string fallback;  ///< the default, unless the text describes it
};

/// Every option that `options_from<Options>` reads, in the order of the pipeline.
template <class Options>
[[nodiscard]] std::vector<OptionHelp> describe_options();
/// Those of regression that a classifier's `scores` take.
template <>
[[nodiscard]] std::vector<OptionHelp> describe_options<ClassifierOptions>();

/// These read only their own names: kernel, gamma, degree, coef0, nu; filter, order, step_size;
/// memory, n_jobs.
[[nodiscard]] Kernel kernel_from(const Settings& settings);
[[nodiscard]] Filter filter_from(const Settings& settings);
[[nodiscard]] Resources resources_from(const Settings& settings);

/// The names among `settings` that have no effect under the options read from them, such as degree with
/// rbf or folds with a given alpha. They are no error, so that one grid can search over several models.
/// For FeatureOptions, GramOptions, PcaOptions and RegressionOptions.
template <class Options>
[[nodiscard]] std::vector<std::string> idle_settings(const Settings& settings, const Options& options);

}  // namespace gramian
