#include "metric/descent.hpp"

#include "core/context.hpp"
#include "gramian/error.hpp"
#include "metric/constants.hpp"

namespace gramian::detail {

Descent::Descent(const LearningRows& rows, const KernelFamily& family, const Start& start, int planned,
                 std::uint64_t seed)
    : rows_(rows),
      family_(family),
      at_(start.at),
      start_(at_.kernel),
      planned_(planned),
      seeking_steps_((start.is_ripple ? 1 : learning::kFreeShare) * planned),
      seed_(seed),
      mean_(Vector::Zero(at_.kernel.size() + at_.log_noises.size())),
      square_(mean_) {}

// The blocks stand for all the rows, which is what the prior is weighed against.
Vector Descent::gradient_on(Index available) const {
  using namespace learning;
  const Index count = available <= block_rows(rows_) ? 1 : kBlocksPerStep;
  Matrix gradients(mean_.size(), count);
  parallel_for(count, [&](Index b) {
    Random random(seed_, static_cast<std::uint64_t>(step_ * kBlocksPerStep + b));
    const Block block = draw_block(rows_, family_, at_, available, step_ < seeking_steps_, random);
    const Hyperparameters gradient = BlockFit(rows_, family_, block, at_).gradient();
    gradients.col(b) << gradient.kernel, gradient.log_noises;
    gradients.col(b) /= static_cast<double>(block.rows.size());
  });
  Vector gradient = static_cast<double>(available) * gradients.rowwise().mean();
  gradient.head(at_.kernel.size()) += family_.prior_gradient(at_.kernel, step_ / planned_);
  if (const double doubt = caution(rows_, family_, at_); doubt > 0) {
    gradient.head(at_.kernel.size()) += doubt * family_.form_gradient(at_.kernel);
  }
  return gradient;
}

// A user's function may be a kernel for some of its parameters only, so a step beyond those retreats towards
// the start.
Vector Descent::gradient_where_valid(Index available) {
  constexpr int kMostRetreats = 30;
  for (int retreats = 1;; ++retreats) {
    try {
      return gradient_on(available);
    } catch (const NumericalError&) {
      if (retreats > kMostRetreats) throw;
      at_.kernel += static_cast<double>(retreats) / kMostRetreats * (start_ - at_.kernel);
    }
  }
}

void Descent::run(int last_step, Index available) {
  using namespace learning;
  constexpr double kLargest = 25;       // a logarithm beyond this changes nothing but the rounding
  constexpr double kNegligible = 1e-3;  // a slope of the deviance that is not worth following
  while (step_ < last_step) {
    const Vector gradient = gradient_where_valid(available);
    if (!gradient.allFinite()) throw NumericalError("learning the kernel overflowed; name a kernel");
    ++step_;
    mean_ += (1 - kMomentum) * (gradient - mean_);
    square_ += (1 - kScaleMemory) * (gradient.cwiseAbs2() - square_);
    const double slowing = std::min(2 * (planned_ + 1 - step_) / planned_, 1.0);
    const Vector move = (1 - caution(rows_, family_, at_) / 2) * slowing * mean_.array() /
                        (1 - std::pow(kMomentum, step_)) /
                        ((square_.array() / (1 - std::pow(kScaleMemory, step_))).sqrt() + kNegligible);
    at_.kernel -= family_.rates().cwiseProduct(move.head(at_.kernel.size()));
    at_.log_noises -= kRate * move.tail(at_.log_noises.size());
    for (Vector* each : {&at_.kernel, &at_.log_noises}) *each = each->cwiseMax(-kLargest).cwiseMin(kLargest);
    Context::report(step_ / planned_);
  }
  gradient_where_valid(available);
}

}  // namespace gramian::detail
