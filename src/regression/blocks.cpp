// Divide and average. The blocks share the whole sample's scaling, kernel and lambda: averaging cuts the
// variance of their fits but not the bias, so each must be regularized as lightly as the whole would be.
#include <cmath>

#include "core/checks.hpp"
#include "core/random.hpp"
#include "projection/fourier.hpp"
#include "projection/pool.hpp"
#include "projection/project.hpp"
#include "regression/fit.hpp"

namespace gramian::detail {
namespace {

constexpr Index kExactPilotRows = 2000;

RowMatrix inputs_of(const Problem& problem, const RowList& rows) {
  if (!problem.base.kernel.is<Precomputed>()) return problem.base.kernel_inputs(take_rows(problem.x, rows));
  return Pool(problem, rows).matrix();
}

// Chosen on the pilot rows, which are all the rows unless there are very many. Then it is carried to the
// whole sample as n^(-1/2), the middle of the rates that theory allows.
std::vector<Strength> whole_sample_strengths(Problem& problem, const Columns& y,
                                             const RegressionOptions& options, FeatureOptions features,
                                             std::vector<RegularizationPath>& paths) {
  const Sample& sample = problem.sample;
  const RowMatrix x = sample.stack(inputs_of(problem, sample.pilot()));
  features.sample_weight = sample.on_pilot(sample.weights());
  if (features.projection.kind == ProjectionKind::exact && x.rows() > kExactPilotRows) {
    features.projection = {};
  }
  const double share = static_cast<double>(x.rows()) / static_cast<double>(sample.live_rows());
  Problem pilot(x, std::move(features));
  RegressionFit fit = fit_whole(pilot, sample.gather(y, sample.pilot()), options, {});
  paths = std::move(fit.state.paths);
  problem.report.set("selection", pilot.report.text("selection"));
  if (share == 1 || std::holds_alternative<std::vector<double>>(options.regularization)) return fit.strengths;
  const double factor = std::holds_alternative<ConjugateGradient>(options.filter) ? 1 : std::sqrt(share);
  for (Strength& strength : fit.strengths) strength = {strength.regularization * factor};
  return fit.strengths;
}

// This process's live rows, dealt at random into its share of the blocks.
std::vector<RowList> deal_blocks(const Sample& sample, Index n_blocks) {
  const RowList live = sample.live();
  const RowMatrix sizes = sample.stack(RowMatrix::Constant(1, 1, static_cast<double>(live.size())));
  const Index holders = (sizes.array() > 0).count();
  check_option(n_blocks >= holders, "n_blocks", n_blocks,
               fmt::format("each of the {} processes with rows needs a block", holders));
  check_option(n_blocks <= sample.live_rows(), "n_blocks", n_blocks,
               fmt::format("it needs at least {} rows, but n_samples = {}", n_blocks, sample.live_rows()));
  // One each; then each further block goes to the process whose blocks are largest.
  Vector counts = (sizes.col(0).array() > 0).cast<double>();
  for (Index dealt = holders; dealt < n_blocks; ++dealt) {
    Index fullest = 0;
    sizes.col(0).cwiseQuotient(counts.cwiseMax(1)).maxCoeff(&fullest);
    counts(fullest) += 1;
  }
  const int own = sample.cluster() != nullptr ? sample.cluster()->rank() : 0;
  std::vector<RowList> blocks(static_cast<std::size_t>(counts(own)));
  const RowList order =
      Random(sample.seed() + own, static_cast<std::uint64_t>(Stream::blocks)).permutation(std::ssize(live));
  for (std::size_t i = 0; i < live.size(); ++i) blocks[order[i] % blocks.size()].push_back(live[i]);
  return blocks;
}

template <class Dense>
void append_rows(Dense& all, const Dense& more) {
  all.conservativeResize(all.rows() + more.rows(), Eigen::NoChange);
  all.bottomRows(more.rows()) = more;
}

}  // namespace

FeatureOptions options_for_part(const Problem& problem, Vector weights) {
  FeatureOptions options{problem.base.kernel,           Scale::none,        problem.options.projection,
                         problem.options.contamination, std::move(weights), problem.options.random_state};
  Projection& projection = options.projection;
  if (projection.kind == ProjectionKind::basis) {
    projection = {.tol = projection.tol, .sampler = projection.sampler};
  }
  return options;
}

RegressionFit fit_blocks(Problem& problem, const Columns& y, const RegressionOptions& options,
                         std::vector<Strength> fixed) {
  const Sample& sample = problem.sample;
  const std::vector<RowList> blocks = deal_blocks(sample, options.n_blocks);
  FeatureOptions features = options_for_part(problem, {});
  RegressionFit average;
  FeatureMap& map = average.state.map = problem.base;
  Projection& projection = features.projection;
  if (projection.kind == ProjectionKind::fourier) {  // all blocks then draw the same frequencies
    map = fit_fourier(problem, kRankCap);
    projection.rank = map.rank();
  } else if (!map.kernel.is<Linear>()) {
    map.raw = FeatureMap::Raw::landmarks;
    map.landmarks.resize(0, map.kernel.is<Precomputed>() ? 0 : map.n_columns());
  }
  if (projection.landmarks || projection.landmark_rows) {
    check_option(!map.kernel.is<Precomputed>(), "n_blocks", options.n_blocks,
                 "a block of a precomputed kernel cannot reach given landmarks");
    projection.landmarks = Pool::of_landmarks(problem).as_landmarks().landmarks;
    projection.landmark_rows.reset();
  }
  average.state.paths.resize(y.cols());
  if (fixed.empty()) fixed = whole_sample_strengths(problem, y, options, features, average.state.paths);

  const bool shares_features = map.raw != FeatureMap::Raw::landmarks;
  Matrix mixing = Matrix::Zero(shares_features ? map.raw_size() : 0, y.cols());
  // The means over blocks of the intercept, lambda and the energy lost.
  Matrix sums = Matrix::Zero(y.cols(), 3);
  average.state.weights = Matrix::Ones(y.rows(), y.cols());
  for (const RowList& rows : blocks) {
    const RowMatrix x = inputs_of(problem, rows);
    features.sample_weight = take(sample.weights(), rows);
    Problem part(x, features);
    const Regressor::State block = fit_whole(part, take(y, rows), options, fixed).state;
    const double share = part.sample.total_weight() / sample.total_weight();
    if (shares_features) {
      mixing += share * block.map.mixing;
    } else {
      append_rows<Matrix>(mixing, share * block.map.mixing);
      append_rows(map.landmarks, block.map.landmarks);
      for (const Index row : block.map.landmark_rows) map.landmark_rows.push_back(rows[row]);
    }
    sums.col(0) += share * block.intercept;
    sums.col(1) += share * block.regularization;
    if (part.report.contains("lost_energy")) sums(0, 2) += share * part.report.number("lost_energy");
    for (Index i = 0; i < std::ssize(rows); ++i) average.state.weights.row(rows[i]) = block.weights.row(i);
    for (const Warning& warning : part.report.warnings()) {
      if (warning.kind == Warning::Kind::convergence && problem.report.warnings().empty()) {
        problem.report.warn(warning.kind, "in a block, " + warning.message);
      }
    }
  }

  sample.sum(sums);
  if (shares_features) sample.sum(mixing);
  map.mixing = shares_features ? mixing : Matrix(sample.stack(mixing));
  map.landmarks = sample.stack(map.landmarks);
  average.state.intercept = sums.col(0);
  average.state.regularization = sums.col(1);
  for (Index t = 0; t < y.cols(); ++t) {
    if (fixed[t].regularization > 0) average.state.regularization(t) = fixed[t].regularization;
  }
  average.strengths = std::move(fixed);
  problem.report.set("n_blocks", std::int64_t{options.n_blocks});
  problem.report.set("rank", std::int64_t{map.raw_size()});
  if (projection.kind != ProjectionKind::fourier) {
    problem.report.set("projection", "one for each block");
    problem.report.set("lost_energy", sums(0, 2));
  }
  return average;
}

}  // namespace gramian::detail
