// Options by name, for front ends: the command line and Python both come through here, so that names,
// defaults and validation live in one place. Leave out what the user did not give.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "gramian/gram.hpp"
#include "gramian/pca.hpp"
#include "gramian/regression.hpp"

namespace gramian {

/// Text is parsed as the option needs: "0.5", "true", "0.1,1,10", "500MB", "rbf+linear", "auto".
/// A list for "landmarks" holds row numbers, and a matrix holds points.
using Setting =
    std::variant<bool, double, std::string, std::vector<double>, RowMatrix, CustomKernel, CustomFilter>;
using Settings = std::map<std::string, Setting, std::less<>>;

/// Each throws OptionError for an unknown name, a bad value or a combination without meaning.
[[nodiscard]] FeatureOptions feature_options(const Settings& settings);
[[nodiscard]] GramOptions gram_options(const Settings& settings);
[[nodiscard]] PcaOptions pca_options(const Settings& settings);
[[nodiscard]] RegressionOptions regression_options(const Settings& settings);

/// These read only their own names: kernel, gamma, degree, coef0, nu; filter, order, step_size;
/// memory, n_jobs.
[[nodiscard]] Kernel kernel_from(const Settings& settings);
[[nodiscard]] Filter filter_from(const Settings& settings);
[[nodiscard]] Resources resources_from(const Settings& settings);

/// The names among `settings` that have no effect under the options read from them, such as degree with
/// rbf or folds with a given alpha. They are no error, so that one grid can search over several models.
[[nodiscard]] std::vector<std::string> idle_settings(const Settings& settings, const FeatureOptions& options);
[[nodiscard]] std::vector<std::string> idle_settings(const Settings& settings, const GramOptions& options);
[[nodiscard]] std::vector<std::string> idle_settings(const Settings& settings, const PcaOptions& options);
[[nodiscard]] std::vector<std::string> idle_settings(const Settings& settings,
                                                     const RegressionOptions& options);

}  // namespace gramian
