#include "metric/learning_rows.hpp"

#include <algorithm>
#include <numeric>

#include "core/quantile.hpp"
#include "core/random.hpp"
#include "data/sparse.hpp"
#include "features/project.hpp"
#include "metric/constants.hpp"
#include "robust/constants.hpp"
#include "robust/rules.hpp"
#include "robust/targets.hpp"
#include "select/held_out_plan.hpp"

namespace gramian::detail {
namespace {

struct Table {
  AnyRows x;
  Matrix y;
  Matrix screened;
  Vector weights;
  RowList drawn;  // each one's position among the rows that were drawn

  [[nodiscard]] Table subset(const RowList& rows) const {
    RowList positions = rows;
    for (Index& each : positions) each = drawn[each];
    return {take_stored(x, rows), take(y, rows), take(screened, rows), weights(rows), std::move(positions)};
  }
};

// Evenly spaced, so that many quantiles are represented from end to end.
RowList chosen_outputs(Index all, const LearningPlan& plan) {
  const Index count = std::min(all, plan.has_classes ? learning::kMostClasses : learning::kMostTargets);
  RowList outputs(count);
  for (Index t = 0; t < count; ++t) outputs[t] = (2 * t + 1) * all / (2 * count);
  return outputs;
}

Table table_of(const Inputs& inputs, const RowList& drawn, const Columns& y, const RowList& outputs,
               const LearningPlan& plan) {
  const Sample& sample = inputs.sample;
  const auto gathered = [&](const Columns& all) -> Matrix {
    return sample.gather(all, drawn)(Eigen::indexing::all, outputs);
  };
  Table table{gather_stored(sample, inputs.x, drawn),
              gathered(y),
              gathered(plan.screened.cols() > 0 ? Columns(plan.screened) : y),
              sample.gather(sample.weights(), drawn),
              {}};
  table.drawn.resize(table.y.rows());
  std::iota(table.drawn.begin(), table.drawn.end(), 0);
  return table;
}

// Copies would predict each other perfectly, so each set of them becomes one row with their weight.
Table distinct_observations(Table table, FoldOrder order, std::uint64_t seed) {
  const Index n = table.x.rows();
  if (order == FoldOrder::random) {
    // Wide rows take the same order whether they are sparse or dense.
    const bool is_wide = table.x.cols() > kMostSpelledOutColumns;
    RowMatrix keys(n, (is_wide ? 1 : table.x.cols()) + table.y.cols());
    if (is_wide) {
      keys << table.y, fingerprints(table.x);
    } else {
      keys << to_dense(table.x), table.y;
    }
    table = table.subset(lexicographic_order(keys));
  }
  const Sample sample(n, table.weights, seed);
  const HeldOutPlan plan(table.x, table.y, sample, order);
  RowList firsts;
  for (Index i = 0; i < n; ++i) {
    if (plan.observation_of(i) == std::ssize(firsts)) {
      firsts.push_back(i);
    } else {
      table.weights(firsts[plan.observation_of(i)]) += table.weights(i);
    }
  }
  table = table.subset(firsts);
  if (order == FoldOrder::consecutive) return table;
  return table.subset(
      Random(seed, static_cast<std::uint64_t>(Stream::metric)).permutation(std::ssize(firsts)));
}

// Errors would set the warps, so they are screened out under the RBF kernel. That also drops some sound rows
// that it cannot fit, which the fit itself judges again.
Table without_gross_rows(const Table& table, const Inputs& inputs, const LearningPlan& plan) {
  const Index n = table.x.rows();
  if (plan.contamination == 0 || n < kFewestRobustRows) return table;
  AnyRows x = table.x;
  if (inputs.base.fills_gaps) {
    const RowMatrix filled = inputs.base.repaired(x);
    x = RowMatrix(filled.array().isNaN().select(-1.0, filled));
  }
  Diagnostics of_trial;
  const Inputs plain =
      prepare_inputs(x, {.missing = Missing::error, .contamination = plan.contamination}, of_trial);
  const Index rank = std::min(n, learning::kScreenRank);
  const Coordinates z =
      project(plain, {{}, Span::landmarks, rank, true, std::min(n, 8 * rank), 0, plan.contamination},
              of_trial)
          .z;
  const Matrix y = normalised_targets(plain.sample, table.screened, plan.intercept).values;
  Vector kept = Vector::Ones(n);
  for (Index t = 0; t < y.cols(); ++t) {
    const Vector fewer =
        kept.cwiseProduct(find_inliers(z, y.col(t), Vector::Ones(n),
                                       {plan.contamination, plan.intercept, true,
                                        plain.has_table() ? table.x : AnyRows(), plan.categorical}));
    if (fewer.mean() > 0.5) kept = fewer;
  }
  return table.subset(rows_with_weight(kept));
}

// Case-control sampling. A few hundred rows of rare claims would hold no claim, so most zeros give their
// weight to the others.
Table with_fewer_zeros(Table table) {
  using namespace learning;
  const Eigen::ArrayX<bool> is_zero = (table.y.array() == 0).rowwise().all();
  const auto zeros = static_cast<double>(is_zero.count());
  const double share =
      std::max(kZerosPerClaim * (static_cast<double>(is_zero.size()) - zeros), kFewestZeros) / (zeros + 1e-9);
  if (share >= 1) return table;
  RowList rows;
  double seen = 0;
  for (Index i = 0; i < is_zero.size(); ++i) {
    if (is_zero(i)) table.weights(i) /= share;
    const double before = std::exchange(seen, seen + (is_zero(i) ? share : 1));
    if (std::floor(seen) > std::floor(before)) rows.push_back(i);
  }
  return table.subset(rows);
}

// A claim on almost no exposure has a huge rate. So a short exposure is made up with more, at the mean rate.
Vector padded(const Vector& exposures) {
  return exposures.cwiseMax(learning::kLeastExposure * exposures.mean());
}

void normalise_targets(LearningRows& rows, const Vector& weights) {
  using namespace learning;
  Matrix& y = rows.y;
  const Vector even = Vector::Ones(y.rows());
  if (rows.plan.has_classes) {
    y *= std::sqrt(static_cast<double>(y.size())) / ((y.rowwise() - y.colwise().mean()).norm() + 1e-300);
  }
  rows.clipped = y;
  for (Index t = 0; t < y.cols() && !rows.plan.has_classes; ++t) {
    if (rows.has_log_link()) {
      y.col(t) /= weights.dot(y.col(t)) / weights.sum() + 1e-300;
      rows.clipped.col(t) = 1 + (y.col(t).array() - 1) * weights.array() / padded(weights).array();
      continue;
    }
    const Vector offsets = y.col(t).array() - (rows.plan.intercept ? median(y.col(t), even) : 0);
    const Vector sizes = offsets.cwiseAbs();
    const double body = std::max({quantile(sizes, even, 1 - kTailShare - rows.plan.contamination),
                                  positive_median(sizes, even), 1e-300});
    const Vector clipped = (offsets / body).cwiseMax(-kWinsorizing).cwiseMin(kWinsorizing);
    const double unit = clipped.norm() / std::sqrt(static_cast<double>(y.rows())) + 1e-300;
    rows.clipped.col(t) = clipped / unit;
    y.col(t) = (offsets / body).cwiseMax(-1e50).cwiseMin(1e50) / unit;
  }
}

// Under a log link a weight is an exposure. Otherwise the rows must show whether it is a precision.
void add_noise_design(LearningRows& rows, const Vector& weights) {
  for (Index j = 0; j < rows.x.cols() && !rows.x.is_sparse(); ++j) {
    const Eigen::ArrayX<bool> is_gap = column_of(rows.x, j).array().isNaN();
    if (is_gap.any() && !is_gap.all() && std::ranges::count(rows.plan.categorical, j) == 0) {
      rows.gappy.push_back(j);
    }
  }
  const bool has_both = !rows.has_log_link() && weights.maxCoeff() > (1 + 1e-9) * weights.minCoeff();
  rows.weight_unit = weights.mean();
  rows.noise_design.setOnes(rows.size(), (has_both ? 2 : 1) + std::ssize(rows.gappy));
  Index j = has_both ? 1 : 0;
  rows.noise_design.col(j) = (rows.weight_unit / weights.array()).min(learning::kLightestRow);
  for (const Index column : rows.gappy) {
    rows.noise_design.col(++j) = column_of(rows.x, column).array().isNaN().cast<double>();
  }
}

RowList mates_in(const Vector& groups) {
  const RowList sorted = ascending_order(groups);
  RowList mates(sorted.size());
  for (std::size_t k = 0, first = 0; k < sorted.size(); ++k) {
    const bool is_last = k + 1 == sorted.size() || groups(sorted[k + 1]) != groups(sorted[k]);
    mates[sorted[k]] = sorted[is_last ? std::exchange(first, k + 1) : k + 1];
  }
  return mates;
}

// Whole groups, or the latest rows, become the validation rows.
Table with_units(const Table& table, const Sample& drawn, LearningRows& rows) {
  const Sample sample = drawn.subset(table.drawn);
  const HeldOutPlan plan(table.x, table.y, sample);
  const Vector is_validation = (plan.folds(5).array() == 4).cast<double>();
  const RowList order = ascending_order(is_validation);
  if (const auto count = static_cast<Index>(is_validation.sum()); count < is_validation.size()) {
    rows.training = is_validation.size() - count;
  }
  rows.is_series = sample.groups() == nullptr;
  rows.units =
      (rows.is_series ? plan.folds(learning::kStretches) : GroupNumbers::of(sample)(*sample.groups()))(order);
  if (!rows.is_series) rows.mates = mates_in(rows.units);
  return table.subset(order);
}

}  // namespace

LearningRows learning_rows(const Inputs& inputs, const Columns& y, const LearningPlan& plan) {
  const RowList outputs = chosen_outputs(y.cols(), plan);
  const Sample& sample = inputs.sample;
  const RowList drawn = sample.draw(
      std::clamp<Index>(learning::kMostCells / inputs.x.cols(), learning::kFewestDrawn, learning::kMostRows),
      Stream::metric);
  Table table = distinct_observations(table_of(inputs, drawn, y, outputs, plan), plan.order, sample.seed());
  table = without_gross_rows(table, inputs, plan);
  LearningRows rows{plan, outputs, {}, {}, {}, 0};
  if (rows.has_log_link()) table = with_fewer_zeros(std::move(table));
  rows.training = table.y.rows() - table.y.rows() / 5;
  if (sample.is_dependent()) table = with_units(table, sample.gathered(drawn), rows);
  rows.x = table.x;
  rows.y = table.y;
  normalise_targets(rows, table.weights);
  add_noise_design(rows, rows.has_log_link() ? padded(table.weights) : table.weights);
  return rows;
}

}  // namespace gramian::detail
