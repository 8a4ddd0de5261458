// A regression's target under its loss and exposure: what it may hold, and the rate that is fitted.
#pragma once

#include <string>

#include "features/inputs.hpp"
#include "loss/row_loss.hpp"
#include "models/states.hpp"

namespace gramian::detail {

[[nodiscard]] Response response_of(const RegressionOptions& options);

// Why a row cannot have this exposure, or this target over it. Empty if it can.
[[nodiscard]] std::string exposure_fault(double exposure);
[[nodiscard]] std::string target_fault(const Response& response, double target, double exposure);
// Throw DataError for the first such row.
void check_exposure(const Values& exposure, Index rows);
void check_response(const Columns& y, const RegressionOptions& options);

// A regression's checked rows and its targets as they are fitted: totals over their exposure, which
// multiplies each row's weight, and a column for each quantile. The totals must outlive it.
class Rates {
 public:
  Rates(const AnyRows& x, const Columns& totals, const RegressionOptions& options, Diagnostics& diagnostics);

  [[nodiscard]] Columns y() const { return changed_.cols() > 0 ? Columns(changed_) : totals_; }
  [[nodiscard]] Columns totals() const { return totals_; }
  // With the user's own weights.
  [[nodiscard]] const Sample& observed() const { return observed_ ? *observed_ : inputs.sample; }

  Inputs inputs;

 private:
  Columns totals_;
  Matrix changed_;
  std::optional<Sample> observed_;
};

// One for each of so many outputs; none under the squared loss.
[[nodiscard]] std::vector<RowLoss> losses_of(const Response& response, Index outputs);
// Under a log link: the rates on a scale where their noise is even, and least squares can find the gross
// ones.
[[nodiscard]] Matrix stabilised(const Inputs& inputs, Matrix rates, const RegressionOptions& options);

// Within the bounds, and with each target's quantiles in order.
[[nodiscard]] Matrix predictions_from(Matrix predictors, const Response& response, const Matrix& bounds);

}  // namespace gramian::detail
