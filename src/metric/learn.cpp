// The descent runs first without the validation rows, and then on all. What those rows gain by that is how
// much held-out errors will flatter the kernel.
#include "metric/learn.hpp"

#include "core/context.hpp"
#include "core/quantile.hpp"
#include "kernel/learned.hpp"
#include "kernel/traits.hpp"
#include "metric/constants.hpp"
#include "metric/descent.hpp"
#include "metric/start.hpp"

namespace gramian::detail {
namespace {

// The validation rows' leave-one-out loss before they took part, over that afterwards; at least 1. The loss
// is Huber's, so that no few rows decide.
double optimism_of(const LearningRows& rows, const KernelFamily& family, const Hyperparameters& before,
                   const Hyperparameters& after, std::uint64_t seed) {
  using namespace learning;
  const Index size = block_rows(rows);
  std::vector<RowMatrix> found(
      rows.size() <= size ? 1 : std::min(2 * (rows.size() / size + 1), kValidationBlocks));
  std::vector<RowList> members(found.size());
  parallel_for(std::ssize(found), [&](Index b) {
    Random random(seed, static_cast<std::uint64_t>(b));
    const Block block = validation_block(rows, family, before, random);
    found[b].resize(std::ssize(block.rows), 2);
    found[b] << BlockFit(rows, family, block, before).held_out_residuals().rowwise().norm(),
        BlockFit(rows, family, block, after).held_out_residuals().rowwise().norm();
    members[b] = block.rows;
  });
  Matrix sizes = Matrix::Zero(rows.size(), 2);
  for (std::size_t b = 0; b < found.size(); ++b) sizes(members[b], Eigen::indexing::all) = found[b];
  sizes.array().colwise() /= rows.noise_design.col(rows.gapless_noises() - 1).array().sqrt();
  sizes.topRows(rows.training).setZero();
  const double corner =
      quantile(sizes.col(0), (sizes.col(0).array() > 0).cast<double>().matrix(), 1 - kLinearLossShare);
  const Vector losses =
      sizes.cwiseMin(corner).cwiseProduct(2 * sizes - sizes.cwiseMin(corner)).colwise().sum();
  return std::max(losses(0) / (losses(1) + 1e-300), 1.0);
}

struct Descended {
  Start start;
  Hyperparameters at;
  double optimism = 1;
};

// It may replace the family by a plainer one, and start again.
Descended descend(const LearningRows& rows, std::unique_ptr<KernelFamily>& family, std::uint64_t seed,
                  bool finds_optimism) {
  using namespace learning;
  Random random(seed);
  const Start start = find_start(rows, *family, random);
  if (rows.size() < kFewestRows || rows.clipped.isZero(0)) return {start, start.at};
  const int most_steps = rows.plan.learns_lengths || rows.plan.learns_parameters ? kSteps : kStepsForFew;
  const auto steps = static_cast<int>(most_steps * (1 - caution(rows, *family, start.at) / 2));
  Descent descent(rows, *family, start, steps, seed + 1);
  descent.run(static_cast<int>(kProbationShare * steps), rows.training);
  if (auto plainer = family->without_idle_effects(descent.at().kernel)) {
    family = std::move(plainer);
    return descend(rows, family, seed, finds_optimism);
  }
  descent.run(steps * 3 / 5, rows.training);
  const Hyperparameters before = descent.at();
  descent.run(steps, rows.size());
  return {start, descent.at(),
          finds_optimism ? optimism_of(rows, *family, before, descent.at(), seed + 2) : 1};
}

LearnedNoise noise_of(const Inputs& inputs, const LearningRows& rows, const Vector& variances,
                      double optimism) {
  const double gapless = variances.head(rows.gapless_noises()).sum() + learning::kJitter;
  LearnedNoise noise{gapless * rows.weight_unit / inputs.sample.total_weight(), {}, optimism};
  if (rows.gappy.empty()) return noise;
  Vector totals = Vector::Constant(inputs.x.rows(), gapless);
  for (Index j = rows.gapless_noises(); const Index column : rows.gappy) {
    totals += variances(j++) * column_of(inputs.x, column).array().isNaN().cast<double>().matrix();
  }
  noise.gap_factors = gapless / totals.array();
  return noise;
}

}  // namespace

void learn_kernel(Inputs& inputs, const Columns& y, const LearningPlan& plan, Diagnostics& diagnostics) {
  Context::begin_stage("learning the kernel");
  const LearningRows rows = learning_rows(inputs, y, plan);
  const bool is_named = !is_still_to_learn(inputs.base.kernel);
  auto family = is_named ? named_family(inputs.base, rows) : learned_family(inputs.base, rows);
  if (!family) {
    diagnostics.kernel = summary_of(inputs.base.kernel = Rbf{1});  // no column varies, so any will do
    return;
  }
  const std::uint64_t seed = keyed_bits(inputs.sample.seed(), static_cast<std::uint64_t>(Stream::metric));
  const bool is_gamma_alone = plan.learns_gamma && !plan.learns_parameters;
  const auto [start, at, optimism] = descend(rows, family, seed, !is_gamma_alone);
  inputs.base = family->map(at.kernel);
  diagnostics.kernel = summary_of(inputs.base.kernel);
  if (is_gamma_alone) return;
  inputs.learned =
      noise_of(inputs, rows, at.log_noises.array().exp() / family->variance(at.kernel), optimism);
  if (plan.learns_lengths) diagnostics.scale = "learned";
  if (!is_named) diagnostics.kernel->gammas = {family->median_weight() * std::exp(start.common)};
}

}  // namespace gramian::detail
