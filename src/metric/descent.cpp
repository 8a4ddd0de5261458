#include "metric/descent.hpp"

#include <cmath>

#include "core/context.hpp"
#include "gramian/error.hpp"
#include "metric/constants.hpp"

namespace gramian::detail {

Descent::Descent(const LearningRows& rows, Hyperparameters start, std::uint64_t seed)
    : rows_(rows), at_(std::move(start)), seed_(seed), mean_(Vector::Zero(at_.all.size())), square_(mean_) {}

// The blocks stand for all the rows, which is what the prior is weighed against.
Vector Descent::gradient_on(Index available) const {
  using namespace learning;
  const Index count = available <= block_rows(rows_.size()) ? 1 : kBlocksPerStep;
  Matrix gradients(at_.all.size(), count);
  parallel_for(count, [&](Index b) {
    Random random(seed_, static_cast<std::uint64_t>(step_ * kBlocksPerStep + b));
    const Block block = draw_block(rows_, at_, available, random);
    gradients.col(b) = BlockFit(rows_, block, at_).gradient().all / static_cast<double>(block.rows.size());
  });
  return static_cast<double>(available) * gradients.rowwise().mean() + prior_gradient(rows_, at_).all;
}

void Descent::run(int steps, Index available) {
  using namespace learning;
  constexpr double kLargest = 25;       // a logarithm beyond this changes nothing but the rounding
  constexpr double kNegligible = 1e-3;  // a slope of the deviance that is not worth following
  constexpr double kPlanned = kStepsBeforeVeto + kStepsAfterVeto;
  Hyperparameters rates(rows_);
  rates.all.setConstant(kRate);
  rates.bends().setConstant(kBendRate);
  for (int taken = 0; taken < steps; ++taken) {
    const Vector gradient = gradient_on(available);
    if (!gradient.allFinite()) throw NumericalError("learning the metric overflowed; name a kernel");
    ++step_;
    mean_ += (1 - kMomentum) * (gradient - mean_);
    square_ += (1 - kScaleMemory) * (gradient.cwiseAbs2() - square_);
    const Eigen::ArrayXd direction =
        mean_.array() / (1 - std::pow(kMomentum, step_)) /
        ((square_.array() / (1 - std::pow(kScaleMemory, step_))).sqrt() + kNegligible);
    const double slowing = std::min(2 * (kPlanned + 1 - step_) / kPlanned, 1.0);
    at_.all = (at_.all.array() - slowing * rates.all.array() * direction).max(-kLargest).min(kLargest);
    Context::report(step_ / kPlanned);
  }
}

}  // namespace gramian::detail
