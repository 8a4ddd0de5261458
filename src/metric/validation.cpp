#include "metric/validation.hpp"

#include <cmath>

#include "core/context.hpp"
#include "core/quantile.hpp"
#include "metric/constants.hpp"

namespace gramian::detail {
namespace {

std::vector<Block> covering_blocks(const LearningRows& rows, const Hyperparameters& at, std::uint64_t seed) {
  const Index size = learning::block_rows(rows.size());
  std::vector<Block> blocks(
      rows.size() <= size ? 1 : std::min(2 * (rows.size() / size + 1), learning::kValidationBlocks));
  parallel_for(std::ssize(blocks), [&](Index b) {
    Random random(seed, static_cast<std::uint64_t>(b));
    blocks[b] = draw_block(rows, at, rows.size(), random);
  });
  return blocks;
}

// With the corner set by the `reference` sizes.
Vector huber_losses(const Vector& sizes, const Vector& reference) {
  const double corner = quantile(reference, Vector::Ones(reference.size()), 1 - learning::kLinearLossShare);
  return sizes.cwiseMin(corner).cwiseProduct(2 * sizes - sizes.cwiseMin(corner));
}

double loss_ratio(const Vector& reference, const Vector& other) {
  return huber_losses(reference, reference).sum() / (huber_losses(other, reference).sum() + 1e-300);
}

}  // namespace

Validation::Validation(const LearningRows& rows, Index first, const Hyperparameters& plain,
                       const Hyperparameters& learned, std::uint64_t seed)
    : rows_(rows),
      first_(first),
      blocks_(covering_blocks(rows, learned, seed)),
      plain_(residuals(plain)),
      learned_(residuals(learned)) {}

Validation::Residuals Validation::residuals(const Hyperparameters& at) const {
  std::vector<Vector> of_blocks(blocks_.size());
  parallel_for(std::ssize(blocks_), [&](Index b) {
    of_blocks[b] = BlockFit(rows_, blocks_[b], at).held_out_residuals().rowwise().norm();
  });
  Vector sizes(rows_.size());
  Vector is_seen = Vector::Zero(rows_.size());
  for (Index b = std::ssize(blocks_) - 1; b >= 0; --b) {
    sizes(blocks_[b].rows) = of_blocks[b];
    is_seen(blocks_[b].rows).setOnes();
  }
  const auto seen_among = [&](Index begin, Index count) -> Vector {
    const RowList seen = rows_with_weight(is_seen.segment(begin, count));
    const Vector lightness = rows_.noise_design.col(rows_.gapless_noises() - 1).segment(begin, count)(seen);
    return sizes.segment(begin, count)(seen).cwiseQuotient(lightness.cwiseSqrt());
  };
  return {seen_among(0, first_), seen_among(first_, rows_.size() - first_)};
}

double Validation::lead() const {
  const Vector& plain = plain_.validation;
  if (plain.size() == 0) return 0;
  const Vector gains = huber_losses(plain, plain) - huber_losses(learned_.validation, plain);
  const double spread = (gains.array() - gains.mean()).matrix().norm();
  return spread > 0 ? gains.sum() / spread : 0;
}

bool Validation::accepts() const {
  using namespace learning;
  const double gain = static_cast<double>(first_) * std::log(loss_ratio(plain_.training, learned_.training));
  return lead() > (gain > kChanceGain * std::sqrt(static_cast<double>(rows_.inputs.cols())) ? 0 : kClearLead);
}

double Validation::optimism_of(const Hyperparameters& relearned) const {
  return std::max(loss_ratio(learned_.validation, residuals(relearned).validation), 1.0);
}

}  // namespace gramian::detail
