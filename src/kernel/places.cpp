#include "kernel/places.hpp"

#include <bit>

#include "core/random.hpp"
#include "kernel/learned.hpp"

namespace gramian::detail {
namespace {

// A term of variance v and weight w adds v w d^2 to the squared distance of rows that are d apart, but never
// more than v. So a small term of very short length parts all rows alike, and must not rule their places. A
// column's squared scale s is the terms' mean slope out to a near row: s = sum v w / (1 + w reach / s).
Vector place_scales(const Learned& kernel) {
  RowMatrix weights = kernel.weights.leftCols(kRadialTerms);
  weights.col(kProductTerm) = weights.col(kProductTerm).cwiseAbs2();
  Vector squares = weights.lazyProduct(kernel.variances);
  constexpr double kNearReach = 0.1;  // of the variance
  constexpr int kPlacingSteps = 200;  // of the iteration towards that fixed point
  const double reach = kNearReach * kernel.variances.sum();
  for (Index j = 0; j < kernel.numeric; ++j) {
    const Eigen::Array4d w = weights.row(j);
    for (int step = 0; step < kPlacingSteps && squares(j) > 0; ++step) {
      squares(j) = (kernel.variances.array() * w / (1 + w * reach / squares(j))).sum();
    }
  }
  const Index codes = squares.size() - kernel.numeric;
  squares.tail(codes) += kernel.weights.col(kRadialTerms).tail(codes);
  return squares.cwiseSqrt();
}

}  // namespace

RowMatrix Places::of(const Rows& inputs) const {
  RowMatrix places = inputs;
  for (Index j = numeric; j < places.cols(); ++j) {
    for (double& code : places.col(j)) {
      code = 2 * Random(std::bit_cast<std::uint64_t>(code + 0.0), j).uniform();
    }
  }
  return places * scales.asDiagonal();
}

Places places_under(const Kernel& kernel, Index width) {
  if (const Learned* learned = learned_of(kernel)) return {place_scales(*learned), learned->numeric};
  return {Vector::Ones(width), width};
}

}  // namespace gramian::detail
