// Covariance, PCA and regression from batches of rows, in constant memory.
//
//     RunningFit running;
//     for (const auto& [x, y] : batches) model = partial_fit(running, x, y, options);
//
// The first batch fixes the column scales, the kernel and the projection, so it should be typical. If it has
// under 200 rows, or 1,000 under the Learned kernel, they are chosen again as the rows double, up to that
// number. Each batch adds to the moments of the coordinates. Under Method::empirical, the model is that of
// one fit to all the rows on that projection. Row policies judge a batch beside a sample of the rows before
// it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gramian/gram.hpp"
#include "gramian/pca.hpp"
#include "gramian/regression.hpp"

namespace gramian {

/// What the batches so far leave behind. A copy goes its own way, and a call that throws changes nothing.
struct RunningFit {
  struct State;
  std::shared_ptr<const State> state;  ///< null before the first batch
};

/// Each adds a batch, and returns the model of all rows so far, whose `weights()` are the batch's. The
/// options of the last stage may change between calls: the filter, lambda, the components and the shrinkage.
/// A batch of m rows costs about m k^2 + k^3 operations at rank k.
[[nodiscard]] GramEstimate partial_fit(RunningFit& running, const AnyRows& x, const GramOptions& options);
[[nodiscard]] KernelPca partial_fit(RunningFit& running, const AnyRows& x, const PcaOptions& options);
/// An open lambda is chosen by the marginal likelihood under Method::automatic, and otherwise by generalised
/// cross-validation.
[[nodiscard]] Regressor partial_fit(RunningFit& running, const AnyRows& x, const Columns& y,
                                    const RegressionOptions& options = {});

/// Why `partial_fit` would refuse these options, if they need all the rows at once.
[[nodiscard]] std::optional<std::string> why_no_partial_fit(const GramOptions& options);
[[nodiscard]] std::optional<std::string> why_no_partial_fit(const PcaOptions& options);
[[nodiscard]] std::optional<std::string> why_no_partial_fit(const RegressionOptions& options);

/// For going on in another process, after at least one batch. Code is passed again as to `load_model`.
[[nodiscard]] std::string running_fit_to_bytes(const RunningFit& running);
[[nodiscard]] RunningFit running_fit_from_bytes(std::string_view bytes,
                                                const std::vector<CustomKernel>& custom_kernels = {},
                                                const FeatureFunction& features = {});

}  // namespace gramian
