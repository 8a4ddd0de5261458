#include "metric/block.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/checks.hpp"
#include "core/quantile.hpp"
#include "linalg/linalg.hpp"
#include "metric/constants.hpp"
#include "robust/constants.hpp"
#include "robust/rules.hpp"

namespace gramian::detail {
namespace {

using linalg::Op;

// Those that seek features are drawn by the square of their target.
RowList draw_anchors(const LearningRows& rows, Index available, bool seeks_features, Random& random) {
  using namespace learning;
  const Index focused = seeks_features && !rows.has_log_link() && !rows.plan.has_classes ? kAnchors / 2 : 0;
  Vector energies = rows.clipped.topRows(focused > 0 ? available : 0).rowwise().squaredNorm();
  std::partial_sum(energies.begin(), energies.end(), energies.begin());
  RowList anchors(kAnchors);
  for (Index a = 0; a < kAnchors; ++a) {
    const double draw = random.uniform();
    anchors[a] =
        a < focused ? std::lower_bound(energies.begin(), energies.end() - 1, draw * energies(available - 1)) -
                          energies.begin()
                    : static_cast<Index>(draw * static_cast<double>(available));
  }
  return anchors;
}

// The nearest to each anchor, and then some at random, of the rows that are `left`.
Block neighbourhoods(const LearningRows& rows, const KernelFamily& family, const Hyperparameters& at,
                     const RowList& anchors, Index available, RowList left, Random& random) {
  using namespace learning;
  const Index size = block_rows(rows);
  const Vector& theta = at.kernel;
  const Matrix distances = family.distances(theta, available, anchors);
  // Rows on a lattice are equally far. Chance must part them, not rounding, or the units would change the
  // fit.
  const Vector chance = Vector::NullaryExpr(available, [&] { return 1 + 0.01 * random.uniform(); });
  const double near_share = kNearShare * (1 - caution(rows, family, at));
  const auto each = static_cast<Index>(near_share * static_cast<double>(size)) / kAnchors;
  Block block{{}, each * kAnchors};
  std::vector<bool> is_free(rows.size());
  for (const Index row : left) is_free[row] = true;
  const auto add = [&](Index row, Index most) {
    for (Index run = rows.mates.empty() ? 1 : kRowsOfGroup; run > 0 && std::ssize(block.rows) < most; --run) {
      if (is_free[row]) block.rows.push_back(row);
      is_free[row] = false;
      if (run > 1) row = rows.mates[row];
    }
  };
  for (Index a = 0; a < kAnchors; ++a) {
    const Vector keys = (distances.col(a).array() + 1e-9 * family.variance(theta)) * chance.array();
    std::erase_if(left, [&](Index row) { return !is_free[row]; });
    std::ranges::partial_sort(left, left.begin() + each, {}, [&](Index i) { return keys(i); });
    for (Index k = 0; k < each; ++k) add(left[k], (a + 1) * each);
  }
  while (std::ssize(block.rows) < size) add(random.below(available), size);
  return block;
}

Block block_up_to(const LearningRows& rows, const KernelFamily& family, const Hyperparameters& at,
                  Index available, std::optional<double> last_stretch, bool seeks_features, Random& random) {
  const Index target = random.below(rows.y.cols());
  RowList left(static_cast<std::size_t>(available));
  std::iota(left.begin(), left.end(), 0);
  if (last_stretch) std::erase_if(left, [&](Index row) { return rows.units(row) > *last_stretch; });
  Block block{left, std::ssize(left)};
  if (block.near > block_rows(rows)) {
    const RowList anchors = draw_anchors(rows, available, seeks_features, random);
    block = neighbourhoods(rows, family, at, anchors, available, std::move(left), random);
  }
  block.target = target;
  if (rows.is_dependent()) block.units = rows.units(block.rows);
  return block;
}

}  // namespace

double caution(const LearningRows& rows, const KernelFamily& family, const Hyperparameters& at) {
  if (!rows.has_log_link()) return 0;
  const double noise = at.log_noises.head(rows.gapless_noises()).array().exp().sum();
  return noise / (noise + family.variance(at.kernel));
}

// A series is cut after one of its later stretches, which is then to be forecast.
Block draw_block(const LearningRows& rows, const KernelFamily& family, const Hyperparameters& at,
                 Index available, bool seeks_features, Random& random) {
  if (!rows.is_series) return block_up_to(rows, family, at, available, std::nullopt, seeks_features, random);
  const auto stretches = rows.units.head(available);
  const double last = std::max(stretches.maxCoeff() - static_cast<double>(random.below(learning::kOrigins)),
                               stretches.minCoeff());
  Block block = block_up_to(rows, family, at, available, last, seeks_features, random);
  block.units = (block.units.array() == last).select(block.units, std::nan(""));
  return block;
}

Block validation_block(const LearningRows& rows, const KernelFamily& family, const Hyperparameters& at,
                       Random& random) {
  Block block = block_up_to(rows, family, at, rows.size(), std::nullopt, false, random);
  for (Index i = 0; i < block.units.size() && rows.is_series; ++i) {
    block.units(i) = block.rows[i] < rows.training ? std::nan("") : 0;
  }
  return block;
}

BlockFit::BlockFit(const LearningRows& rows, const KernelFamily& family, const Block& block,
                   const Hyperparameters& at, bool is_rough)
    : rows_(rows),
      family_(family),
      block_(block),
      at_(at),
      design_(take_rows(rows.noise_design, block.rows)),
      y_(take(rows.clipped, block.rows)),
      working_(y_) {
  const Matrix kernel = family.matrix(at.kernel, block.rows);
  if (rows.has_log_link()) {
    fit_rates(kernel, is_rough ? 0 : learning::kMostBlockScorings);
  } else {
    invert(kernel);
    for (Index t = 0; t < y_.cols() && !rows.plan.has_classes && !is_rough; ++t) fit_pseudo_observations(t);
  }
  dual_ = linalg::times(precision_, working_);
  if (!is_rough) invert_units();
}

// A block that lies within one unit has nothing to predict it from, so its rows go out singly.
void BlockFit::invert_units() {
  std::map<double, RowList> members;
  for (Index i = 0; i < block_.units.size(); ++i) {
    if (!std::isnan(block_.units(i))) members[block_.units(i)].push_back(i);
  }
  if (members.empty() || members.begin()->second.size() == block_.rows.size()) return;
  for (auto& [unit, positions] : members) {
    Matrix inverse = precision_(positions, positions);
    if (!linalg::invert_in_place(inverse)) throw NumericalError("a block of rows could not be held out");
    units_.emplace_back(std::move(positions), std::move(inverse));
  }
}

// From dual coefficients to held-out residuals.
Matrix BlockFit::without_units(const Matrix& values) const {
  if (units_.empty()) return values.array().colwise() / precision_.diagonal().array();
  Matrix found = Matrix::Zero(values.rows(), values.cols());
  for (const auto& [members, inverse] : units_) {
    found(members, Eigen::indexing::all) = linalg::times(inverse, take(values, members));
  }
  return found;
}

void BlockFit::invert(const Matrix& kernel) {
  precision_ = kernel;
  precision_.diagonal() += design_.lazyProduct(at_.log_noises.array().exp().matrix());
  precision_.diagonal().array() += learning::kJitter * kernel.diagonal().mean();
  const auto log_determinant = linalg::invert_in_place(precision_);
  if (!log_determinant) throw NumericalError("the kernel matrix of a block of rows could not be factorised");
  log_determinant_ = *log_determinant;
  if (!rows_.plan.intercept && !rows_.has_log_link()) return;
  const Vector pull = precision_.colwise().sum();
  log_determinant_ += std::log(pull.sum());
  linalg::multiply_into(precision_, pull, Op::plain, pull, Op::transposed, -1 / pull.sum(), 1);
}

// Fisher's scoring: u = eta + (y - mu) / mu, whose variance follows mu^(power - 2). It starts from each row's
// own rate, drawn towards the mean as if all its spread were noise.
void BlockFit::fit_rates(const Matrix& kernel, int steps) {
  const double power = std::get<Deviance>(rows_.plan.losses.front()).power;
  const Eigen::ArrayXd y = y_.col(block_.target);
  const RowMatrix design = design_;
  const Eigen::ArrayXd weights = design.col(0).cwiseInverse();
  const double spread = (weights * (y - 1)).square().sum() / weights.sum() + 1e-9;
  Eigen::ArrayXd predictor = ((weights * y + spread) / (weights + spread)).log();
  for (int step = 0;; ++step) {
    design_ = ((power - 2) * predictor).exp().matrix().asDiagonal() * design;
    y_ = working_ = predictor + y * (-predictor).exp() - 1;
    if (step == steps) return invert(kernel);
    const Vector noises = design_.lazyProduct(at_.log_noises.array().exp().matrix());
    Matrix factor = kernel;
    factor.diagonal().array() += noises.array() + learning::kJitter * kernel.diagonal().mean();
    if (!linalg::cholesky_in_place(factor)) return invert(kernel);
    Matrix solved(y.size(), 2);
    solved << working_, Vector::Ones(y.size());
    linalg::solve_cholesky(factor, solved);
    const Vector dual = solved.col(0) - solved.col(0).sum() / solved.col(1).sum() * solved.col(1);
    const Eigen::ArrayXd change = ((working_ - noises.cwiseProduct(dual)).array() - predictor).max(-2).min(2);
    predictor += change;
    if (change.square().mean() < std::pow(learning::kLastBlockChange, 2)) steps = step + 1;
  }
}

// u = m + psi(y - m) / E psi', with m the leave-one-out prediction from u. The fitted value in place of m
// would let a rough kernel absorb the outliers first. The width of psi is never below the target's typical
// size: a smaller residual may be structure that is still to be learned, and does little harm if it is not.
void BlockFit::fit_pseudo_observations(Index target) {
  const auto y = y_.col(target);
  auto pseudo = working_.col(target);
  const Vector even = Vector::Ones(y.size());
  const Vector diagonal = precision_.diagonal().cwiseAbs();
  const double narrowest = median(y.cwiseAbs(), even) * std::sqrt(median(diagonal, even));
  // If most values are equal, the others are the signal.
  if (narrowest == 0 && rows_.plan.losses.empty()) return;
  const auto held_out_of = [&](const Vector& u) -> Vector {
    return u - linalg::times(precision_, u).cwiseQuotient(diagonal);
  };
  for (int step = 0; step < learning::kRobustSteps; ++step) {
    const Vector held_out = held_out_of(pseudo);
    Vector residuals = y - held_out;
    const Vector sizes = residuals.cwiseAbs().cwiseProduct(diagonal.cwiseSqrt());
    const double unit = median(sizes, even);
    if (!(unit > 0)) return;
    if (rows_.plan.losses.empty()) {
      Width width = best_width(sizes, even, unit, sizes.cwiseAbs2().mean());
      if (width.value < narrowest) width = width_at(narrowest, sizes.cwiseAbs2(), even);
      if (step == 0 && std::isinf(width.value)) return;
      residuals = residuals.cwiseProduct(width.kept(sizes));
    } else {
      const Pinball loss{std::get<Pinball>(rows_.plan.losses[rows_.outputs[target]]).level,
                         residuals.cwiseAbs().mean()};
      const Vector shifted = held_out.array() + quantile(residuals, even, loss.level);
      const Slopes slopes = loss_slopes(loss, y, shifted);
      residuals = (slopes.first.mean() - slopes.first.array()) / slopes.second.mean();
    }
    pseudo += learning::kRobustDamping * (held_out + residuals - pseudo);
  }
  if (!rows_.plan.losses.empty()) return;
  // Large targets that predict each other are no noise.
  const Vector raw = take(rows_.y.col(target), block_.rows);
  const double ratio =
      (raw - held_out_of(raw)).squaredNorm() / ((raw - held_out_of(pseudo)).squaredNorm() + 1e-300);
  pseudo += (1 - learning::kRawIsNoBetter(ratio)) * (raw - pseudo);
}

double BlockFit::deviance() const {
  const auto count = static_cast<double>(y_.rows() - (rows_.plan.intercept ? 1 : 0));
  Eigen::ArrayXd energies = working_.cwiseProduct(dual_).colwise().sum().array().abs();
  if (rows_.plan.has_classes) energies.setConstant(energies.mean());
  return (count * (energies + 1e-300).log() + log_determinant_).sum();
}

Matrix BlockFit::held_out_residuals() const { return y_ - working_ + without_units(dual_); }

// Half the derivative of the leave-one-out loss by each residual, in units of the deviance.
Matrix BlockFit::held_out_slopes(const Matrix& residuals) const {
  using namespace learning;
  const Index n = y_.rows();
  const Index gapless = rows_.gapless_noises();
  const Vector weights = design_.leftCols(gapless)
                             .lazyProduct(at_.log_noises.head(gapless).array().exp().matrix())
                             .cwiseInverse();
  Vector counts = weights;
  if (units_.empty()) counts.tail(n - block_.near) *= kFarErrorWeight;
  counts *= static_cast<double>(n) / counts.sum();
  // A label says no more for being heavy, so uneven weights leave fewer observations to move the priors.
  if (rows_.plan.has_classes) counts *= std::pow(weights.mean(), 2) / weights.cwiseAbs2().mean();
  // Zeros that stand for others have no noise of their own, so under a log link the scale is the sandwich's.
  const Vector judged = rows_.has_log_link() ? Vector(counts.cwiseProduct(weights) / weights.mean()) : counts;
  Vector scales = linalg::transpose_times(residuals.cwiseAbs2(), judged) /
                  (rows_.plan.has_classes ? counts.sum() : static_cast<double>(n));
  if (rows_.plan.has_classes) scales.setConstant(scales.mean() + kClassLossFloor);
  return counts.asDiagonal() * residuals * (scales.array() + 1e-300).inverse().matrix().asDiagonal();
}

// The symmetric W for which the objective changes by sum W_ij dC_ij. For the deviance it is P - a a' / scale.
// For the leave-one-out loss, with e its half slopes over P_ii, it is 2 P diag(e r) P - P e a' - a e' P;
// for units, the diagonal becomes their blocks of (e r' + r e') / 2. The likelihood has no say if the rows
// are dependent and the kernel does not know it.
Matrix BlockFit::objective_by_covariance() const {
  const Index n = y_.rows();
  const double share =
      rows_.plan.has_classes || (rows_.is_dependent() && !rows_.plan.effects.models_dependence())
          ? 1
          : learning::kLeaveOneOutShare;
  const Matrix residuals = without_units(dual_);
  const Matrix e = share * without_units(held_out_slopes(residuals));
  Vector scales = dual_.cwiseProduct(working_).colwise().sum() / static_cast<double>(n);
  if (rows_.has_log_link()) scales(0) = dual_.squaredNorm() / precision_.trace();
  const Matrix partners =  // W has the part a b' + b a', for each a and its partner b
      -linalg::times(precision_, e) -
      dual_ * ((1 - share) / 2 / (scales.array() + 1e-300)).matrix().asDiagonal();
  Matrix result = (1 - share) * static_cast<double>(y_.cols()) * precision_;
  if (units_.empty()) {
    const Vector spread = 2 * e.cwiseProduct(residuals).rowwise().sum();
    linalg::gram_lower_into(result, spread.cwiseSqrt().asDiagonal() * precision_, 1);
  }
  const Index t = y_.cols();
  Matrix by_slopes(n, std::ssize(units_) * t);
  Matrix by_residuals(n, by_slopes.cols());
  for (Index first = 0; const auto& [members, inverse] : units_) {
    const Matrix columns = precision_(Eigen::indexing::all, members);
    by_slopes.middleCols(first, t) = linalg::times(columns, take(e, members));
    by_residuals.middleCols(first, t) = linalg::times(columns, take(residuals, members));
    first += t;
  }
  if (!units_.empty()) {
    const Matrix half = linalg::times_transpose(by_slopes, by_residuals);
    result += half + half.transpose();
  }
  linalg::multiply_into(result, dual_, Op::plain, partners, Op::transposed, 1, 1);
  linalg::multiply_into(result, partners, Op::plain, dual_, Op::transposed, 1, 1);
  linalg::mirror_lower(result);
  return result;
}

Hyperparameters BlockFit::gradient() const {
  Matrix by_covariance = objective_by_covariance();
  const Vector by_noise = by_covariance.diagonal();
  by_covariance.diagonal().array() += learning::kJitter * by_noise.mean();
  return {family_.gradient(at_.kernel, block_.rows, by_covariance),
          design_.transpose().lazyProduct(by_noise).array() * at_.log_noises.array().exp()};
}

}  // namespace gramian::detail
