// Components lean towards the rows that they were fitted to: if all are kept, no training row has any error.
// But leaving a row out changes the Gram operator by rank one, so its distances as a new row follow from its
// scores t. With s its share of the weight, and
//
//     m(x) = sum_j t_j^2 / (mu_j - x)
//
// the eigenvalues without it are the roots of s m(x) = 1, and its squared score at a root is 1 / (s^2 m'(x)).
// All that lies beyond the components counts as one more direction. The least root then holds the row's
// error, and the others its score distance.
#include "models/pca/alarm_limits.hpp"

#include <algorithm>
#include <cmath>

#include "core/context.hpp"
#include "core/quantile.hpp"
#include "features/pool.hpp"
#include "kernel/bandwidth.hpp"
#include "linalg/linalg.hpp"
#include "outliers/alarm_limit.hpp"
#include "select/held_out_plan.hpp"

namespace gramian::detail {
namespace {

// Of the rows. More copies of one than this are a common value, which new rows will repeat too.
constexpr double kCommonValue = 0.02;
constexpr double kOwnDirection = 0.9;  // a leverage
constexpr Index kPairedRows = 128;
// Of dependent rows. Three fits to two thirds of them cost about as much as one to all, and err on the wide
// side.
constexpr Index kRefits = 3;
constexpr Index kJudgedRows = 10'000;
// Of the squared distance of a row at infinity. A limit above it is in doubt, since a bounded kernel hardly
// tells such rows apart.
constexpr double kSaturated = 0.9;

// The share of the weight that goes out with each of the subsample's rows.
Vector leaving_shares(const Inputs& inputs, const RowList& drawn) {
  const Sample& sample = inputs.sample;
  const Sample part = sample.subset(drawn);
  const Matrix no_targets(part.rows(), 0);
  const Vector own = sample.stack(part.weights());
  const Vector all =
      sample.stack(HeldOutPlan(take_stored(inputs.x, drawn), no_targets, part).leaving_weights());
  const Vector shares = own / sample.total_weight() + (all - own) / part.total_weight();
  return shares.cwiseMin(std::clamp(1 / static_cast<double>(sample.live_rows()), kCommonValue, 0.5));
}

// sum mu^2 / sum mu beyond the components: E r(x, x')^2 / E r(x, x), where r is what they leave of the
// kernel. Among the training rows, a share of those pairs have x = x'.
double later_eigenvalue(const KernelPca::State& state, const Inputs& inputs, double of_equal_pairs) {
  const Vector& later = state.later_variance;
  if (state.map.kernel.is<Linear>()) return later.squaredNorm() / (later.sum() + 1e-300);
  const RowList drawn = inputs.sample.draw(kPairedRows, Stream::validation);
  const Pool pool(inputs, drawn);
  Matrix left = residual_kernel(state, pool.matrix(),
                                inputs.sample.stack(state.map.apply(take_stored(inputs.x, drawn))));
  const double trace = left.trace();
  left.diagonal().setZero();
  const auto others = static_cast<double>(std::max<Index>(left.rows() - 1, 1));
  return of_equal_pairs + (trace > 1e-9 * state.total_variance ? left.squaredNorm() / (trace * others) : 0);
}

// A training row within the leading components, in units of the largest eigenvalue.
struct FittedRow {
  Eigen::ArrayXd squares;    // t^2, and then its error
  Eigen::ArrayXd variances;  // mu, and then the eigenvalue that stands for the rest
  double share;

  // What leaving it out adds to its squared score distance and to its error. The centre moves away from it
  // too.
  [[nodiscard]] Eigen::RowVector2d growth() const {
    const Index last = squares.size() - 1;
    const double s = share / (1 - share);
    const Eigen::ArrayXd gaps = variances - variances(last);
    // Newton's method on 1 / m, which is concave, rises to the root's distance below the last eigenvalue.
    double depth = s * squares(last);
    for (int step = 0; step < 100; ++step) {
      const double m = (squares / (gaps + depth)).sum();
      const double change = (s * m - 1) * m / (squares / (gaps + depth).square()).sum();
      if (!(change > 1e-12 * depth)) break;
      depth += change;
    }
    const Eigen::ArrayXd slopes = squares / (gaps + depth).square();
    const Eigen::ArrayXd from_zero = gaps + std::max(variances(last), depth);
    // The other roots' part of m / (1 - s m) at 0, in a form in which nothing large cancels.
    const double others =
        (slopes / from_zero).sum() / (s * s * slopes.sum() * (slopes * (gaps + depth) / from_zero).sum()) -
        1 / s;
    double error = 1 / (slopes.sum() * std::pow(s * (1 - share), 2));
    // A landmark takes a direction that it holds nearly alone out of the projection, whatever the eigenvalues
    // say.
    const double distance = (squares / variances).head(last).sum();
    if (s * distance > kOwnDirection) {
      error = std::max(error,
                       std::pow(distance / (1 - share), 2) / (squares / variances.square()).head(last).sum());
    }
    return {std::max(others / (1 - share) - distance, 0.0), std::max(error - squares(last), 0.0)};
  }
};

// For the first `count` components.
Matrix growth_if_left_out(const KernelPca::State& state, const TrainingDistances& fitted,
                          const Vector& shares, Index count, double later) {
  Matrix growth = Matrix::Zero(shares.size(), 2);
  if (count == 0) return growth;
  const double unit = state.variance(0);
  // A landmark has no error at all, though the projection would lose as much of it as of others if it were
  // new.
  const double least_error =
      std::max(state.map.kernel.is<Linear>() ? 0 : fitted.mean_error(true) / unit, 1e-14);
  parallel_ranges(shares.size(), 256, [&](Range r) {
    FittedRow row{Eigen::ArrayXd(count + 1), Eigen::ArrayXd(count + 1), 0};
    for (Index i = r.begin; i < r.begin + r.size; ++i) {
      if (shares(i) < 1e-12 || fitted.counts(i) == 0) continue;
      const double error = std::max(fitted.squares(i, 1) / unit, least_error);
      row.share = shares(i);
      row.squares << fitted.scores.row(i).head(count).transpose().array().square() / unit, error;
      row.variances << state.variance.head(count) / unit,
          std::min(later / unit + row.share * error, 0.9 * state.variance(count - 1) / unit);
      growth.row(i) = row.growth().cwiseProduct(Eigen::RowVector2d(1, unit));
    }
  });
  return growth;
}

// The squared distances of the rows as they were given, had each been left out. As far as the kernel sees a
// repair, the row as given was never in the fit.
Matrix held_out_squares(const KernelPca::State& state, const Inputs& inputs,
                        const TrainingDistances& fitted) {
  const Vector shares =
      leaving_shares(inputs, fitted.rows).cwiseProduct(inputs.sample.gather(state.weights, fitted.rows));
  const Vector errors = (fitted.counts.array() > 0).select(fitted.squares.col(1), 0.0);
  const Vector error_shares = errors / (errors.sum() + 1e-300);
  const double later = later_eigenvalue(state, inputs, error_shares.dot(shares.cwiseProduct(errors)));
  // A component that a filter halves or more is mostly in the error. So, for a new row, is one that is
  // smaller than what the projection left out.
  const Index scored = (state.filter_weights.array() != 0 && state.variance.array() > 0).count();
  const Index taken =
      std::min(scored, (state.filter_weights.array() >= 0.5 && state.variance.array() > later).count());
  Matrix growth = growth_if_left_out(state, fitted, shares, scored, later);
  if (taken < scored) growth.col(1) = growth_if_left_out(state, fitted, shares, taken, later).col(1);
  if (inputs.traits.radial) {
    // The least components are nearly constant on the training rows, and fall to 0 as a row leaves their
    // reach.
    const Eigen::RowVector2d far = squares_at_infinity(state);
    growth.col(0) = growth.col(0).cwiseMax(far(0) * (growth.col(1) / far(1)).cwiseMin(1));
  }
  if (!state.map.repairs_cells) return fitted.squares + growth;

  const RowMatrix rows = gather_dense(inputs.sample, inputs.x, fitted.rows);
  const RowMatrix moves = (state.map.repaired(rows) - rows).cwiseAbs();
  const RowList repaired = rows_with_weight((moves.array() > 0).rowwise().any().cast<double>());
  const Matrix given =
      squared_map_distances(state, state.map.as_given(), take_rows(rows, repaired), Vector()).squares;
  Matrix squares = fitted.squares;
  for (Index k = 0; const Index i : repaired) {
    growth.row(i) *= std::clamp(1 - (given(k, 1) - squares(i, 1)) / state.total_variance, 0.0, 1.0);
    squares.row(i) = given.row(k++);
  }
  return squares + growth;
}

// Its unit is passed by twice as many rows as may pass the limit.
FarField fit_far_field(const RowMatrix& rows, const Vector& counts, double chance) {
  FarField field{Vector(rows.cols()), Vector(rows.cols()), 1};
  for (Index j = 0; j < rows.cols(); ++j) {
    field.centre(j) = median(rows.col(j), counts);
    field.scale(j) = robust_scale(rows.col(j), counts);
  }
  field.unit =
      std::max(quantile(field.remoteness(rows), counts, 1 - std::max(2 * chance, 3 / counts.sum())), 1e-300);
  return field;
}

// `squares` are those of the listed rows of every process.
void set_limits_from(KernelPca::State& state, const Inputs& inputs, const RowList& drawn,
                     const Matrix& squares, const Vector& counts, double false_alarms) {
  const Sample whole = inputs.sample.gathered(drawn);
  Matrix distances = squares.cwiseSqrt();
  distances = (distances.array() < 1e150).select(distances, 1e150);
  const auto limit_of = [&](Index j) {
    return alarm_limit(distances.col(j), share_of_draws(distances.col(j), whole) * counts, false_alarms / 2);
  };
  state.limits = Eigen::Vector2d(limit_of(0), std::max(limit_of(1), 1e-6 * std::sqrt(state.total_variance)));
  state.far_field.reset();
  if (!inputs.traits.radial || !inputs.has_table()) return;
  const double farthest = std::sqrt(squares_at_infinity(state)(1));
  if (state.limits(1) < std::sqrt(kSaturated) * farthest) return;

  const RowMatrix rows = state.map.as_given().kernel_inputs(gather_dense(inputs.sample, inputs.x, drawn));
  state.far_field = fit_far_field(rows, counts, false_alarms / 2);
  distances.col(1) = distances.col(1).cwiseProduct(state.far_field->factors(rows));
  state.limits(1) = limit_of(1);
}

}  // namespace

void set_alarm_limits(KernelPca::State& state, const Inputs& inputs, const TrainingDistances& fitted,
                      double false_alarms) {
  set_limits_from(state, inputs, fitted.rows, held_out_squares(state, inputs, fitted), fitted.counts,
                  false_alarms);
}

void set_limits_by_folds(KernelPca::State& state, const Inputs& inputs, const Vector& influence,
                         const std::function<KernelPca::State(const Sample&)>& refit, double false_alarms) {
  const Sample& sample = inputs.sample;
  const Sample kept = sample.reweighted((influence.array() > 0).select(sample.weights(), 0.0));
  const RowList drawn = kept.draw(kJudgedRows, Stream::validation);
  const Matrix no_targets(sample.rows(), 0);
  Matrix squares = Matrix::Zero(sample.rows(), 2);
  for (const Split& split : HeldOutPlan(inputs.x, no_targets, sample).fold_splits(kRefits)) {
    const KernelPca::State part = refit(sample.reweighted(split.is_fitted.select(sample.weights(), 0.0)));
    RowList held = drawn;
    std::erase_if(held, [&](Index row) { return !split.is_held(row); });
    const Vector diagonal = part.map.kernel.is<Precomputed>() ? Pool(inputs, held).diagonal() : Vector();
    squares(held, Eigen::indexing::all) =
        squared_map_distances(part, part.map.as_given(), take_stored(inputs.x, held), diagonal).squares;
  }
  const Sample whole = kept.gathered(drawn);
  if (inputs.has_table()) {
    state.relations = fit_relations(state.map.as_given().kernel_inputs(gather_dense(sample, inputs.x, drawn)),
                                    whole, {}, kShareOfRelations * false_alarms);
  }
  set_limits_from(state, inputs, drawn, sample.gather(squares, drawn), observation_counts(whole.weights()),
                  (state.relations ? 1 - kShareOfRelations : 1) * false_alarms);
}

}  // namespace gramian::detail
