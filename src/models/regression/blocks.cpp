// Divide and average. The blocks share the whole sample's scaling, kernel and lambda: averaging cuts the
// variance of their fits but not the bias, so each must be regularized as lightly as the whole would be.
#include <cmath>

#include "core/checks.hpp"
#include "core/random.hpp"
#include "features/pool.hpp"
#include "loss/row_loss.hpp"
#include "models/regression/fit.hpp"

namespace gramian::detail {
namespace {

constexpr Index kExactPilotRows = 2000;

AnyRows block_inputs(const Inputs& inputs, const RowList& rows) {
  if (inputs.base.kernel.is<Precomputed>()) return Pool(inputs, rows).matrix();
  return inputs.base.stored_inputs(take_stored(inputs.x, rows));
}

// Chosen on the pilot rows, which are all the rows unless there are very many. Then it is carried to the
// whole sample as n^(-1/2), the middle of the rates that theory allows.
std::vector<Strength> whole_sample_strengths(const Inputs& inputs, const Columns& y,
                                             RegressionOptions options, std::vector<OutputFit>& average,
                                             Diagnostics& diagnostics) {
  const Sample& sample = inputs.sample;
  const AnyRows x = stack_stored(sample, block_inputs(inputs, sample.pilot()));
  if (options.projection.kind == ProjectionKind::exact && x.rows() > kExactPilotRows) options.projection = {};
  Diagnostics of_pilot;
  Inputs pilot = part_of(inputs, x, sample.on_pilot(sample.weights()));
  pilot.sample = sample.gathered(sample.pilot());
  const Matrix targets = sample.gather(y, sample.pilot());
  const RegressionFit fit = fit_whole({pilot, targets, options}, {}, of_pilot);
  for (std::size_t t = 0; t < average.size(); ++t) {
    average[t].losses = fit.outputs[t].losses;
    average[t].held_out = fit.outputs[t].held_out;
  }
  std::vector<Strength> strengths = strengths_of(fit.outputs);
  diagnostics.filter.selection = of_pilot.filter.selection;
  for (Remark& remark : of_pilot.warnings) {
    if (remark.warning.kind == Warning::Kind::data) diagnostics.warn(std::move(remark));
  }
  const double share = static_cast<double>(x.rows()) / static_cast<double>(sample.live_rows());
  if (share == 1 || std::holds_alternative<std::vector<double>>(options.regularization)) return strengths;
  const double factor = definition_of(options.filter).is_linear() ? std::sqrt(share) : 1;
  for (Strength& strength : strengths) strength = {strength.regularization * factor};
  return strengths;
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

// The raw features of the average, as far as they are known beforehand, and the projection that gives each
// block its part of them.
FeatureMap shared_features(const Inputs& inputs, RegressionOptions& options, Diagnostics& diagnostics) {
  Projection& projection = options.projection;
  FeatureMap map = inputs.base;
  if (projection.kind == ProjectionKind::fourier) {  // all blocks then draw the same frequencies
    map = project(inputs, plan_projection(projection, {}, facts_of(inputs)), diagnostics).z.map();
    projection.rank = map.rank();
  } else if (!map.kernel.is<Linear>()) {
    map = Pool(inputs, {}).as_landmarks();
  }
  if (projection.landmarks || projection.landmark_rows) {
    check_option(!map.kernel.is<Precomputed>(), "n_blocks", options.n_blocks,
                 "a precomputed kernel takes n_blocks or landmarks, but not both");
    projection.landmarks = to_dense(Pool::of_landmarks(inputs, projection).inputs());
    projection.landmark_rows.reset();
  }
  projection = projection_of_part(std::move(projection));
  return map;
}

// The mean of the blocks' paths for one target.
class MeanPath {
 public:
  void add(const SolutionPath& path, const RowList& rows, double share) {
    bytes_ += path.bytes;
    if (bytes_ > largest_path_bytes() || !path.predict) {
      bytes_ += path.predict ? 0 : largest_path_bytes();
      blocks_.clear();
    } else {
      blocks_.push_back({path.predict, rows, share});
    }
  }

  SolutionPath finish(const Inputs& inputs) && {
    if (inputs.sample.cluster() != nullptr) return {.missing = "its blocks are on several processes"};
    if (blocks_.empty()) return path_too_large(bytes_);
    const auto predict = [base = inputs.base, blocks = std::move(blocks_)](const AnyRows& x,
                                                                           const Values& regularizations) {
      base.check_rows(x);
      const AnyRows seen = base.stored_inputs(x);
      Matrix mean = Matrix::Zero(x.rows(), regularizations.size());
      for (const Block& block : blocks) {
        mean += block.share * (base.kernel.is<Precomputed>()
                                   ? block.predict(take(seen.doubles().transpose(), block.rows).transpose(),
                                                   regularizations)
                                   : block.predict(seen, regularizations));
      }
      return mean;
    };
    return {.predict = predict, .missing = "each of its blocks has a Gram operator of its own"};
  }

 private:
  struct Block {
    decltype(SolutionPath::predict) predict;
    RowList rows;
    double share;
  };

  std::vector<Block> blocks_;
  double bytes_ = 0;
};

void check_blocks_have_rates(const Problem& problem, const std::vector<RowList>& blocks) {
  const auto has_claims = [&](const RowList& rows) {
    return (take(problem.y, rows).array() > 0).colwise().any().all();
  };
  check_option(problem.inputs.sample.everywhere(std::ranges::all_of(blocks, has_claims)), "n_blocks",
               problem.options.n_blocks,
               "y is 0 throughout a block, which then has no rate to fit; take fewer");
}

}  // namespace

RegressionFit fit_blocks(const Problem& problem, std::vector<Strength> given, Diagnostics& diagnostics) {
  const auto& [inputs, y, options, held_out] = problem;
  const Sample& sample = inputs.sample;
  const std::vector<RowList> blocks = deal_blocks(sample, options.n_blocks);
  if (has_log_link(options.loss)) check_blocks_have_rates(problem, blocks);
  const bool keeps_total = has_log_link(options.loss) && given.empty() && options.fit_intercept;
  RegressionOptions of_block = options;
  of_block.exposure.reset();
  RegressionFit average{shared_features(inputs, of_block, diagnostics), std::vector<OutputFit>(y.cols())};
  for (OutputFit& output : average.outputs) output.influence.setOnes(y.rows());
  if (given.empty()) given = whole_sample_strengths(inputs, y, of_block, average.outputs, diagnostics);

  FeatureMap& map = average.map;
  const bool shares_features = map.raw != FeatureMap::Raw::landmarks;
  Matrix mixing = Matrix::Zero(shares_features ? map.raw_size() : 0, y.cols());
  Matrix means = Matrix::Zero(y.cols(), 3);  // over blocks, of the intercept, lambda and the energy lost
  std::vector<MeanPath> paths(y.cols());
  Diagnostics of_blocks;
  for (const RowList& rows : blocks) {
    const AnyRows x = block_inputs(inputs, rows);
    const Inputs part = part_of(inputs, x, take(sample.weights(), rows));
    const Matrix targets = take(y, rows);
    if (options.exposure) of_block.exposure = take(*options.exposure, rows);
    const RegressionFit block = fit_whole({part, targets, of_block}, given, of_blocks);
    const double share = part.sample.total_weight() / sample.total_weight();
    if (shares_features) {
      mixing += share * block.map.mixing;
    } else {
      append_rows(mixing, share * block.map.mixing);
      map.set_landmarks(one_above_other(map.landmark_points(), block.map.landmark_points()));
      for (const Index row : block.map.landmark_rows) map.landmark_rows.push_back(rows[row]);
    }

    means(0, 2) += share * of_blocks.projection.value().lost_energy.value_or(0);
    for (Index t = 0; t < y.cols(); ++t) {
      const OutputFit& output = block.outputs[t];
      means(t, 0) += share * output.solution.intercept;
      means(t, 1) += share * output.solution.strength.regularization;
      average.outputs[t].influence(rows) = output.influence;
      paths[t].add(output.path, rows, share);
    }
  }

  sample.sum(means);
  if (shares_features) sample.sum(mixing);
  map.mixing = shares_features ? mixing : Matrix(sample.stack(mixing));
  if (!shares_features) map.set_landmarks(stack_stored(sample, map.landmark_points()));
  for (Index t = 0; t < y.cols(); ++t) {
    const double regularization = given[t].regularization > 0 ? given[t].regularization : means(t, 1);
    average.outputs[t].solution = {{}, means(t, 0), {regularization, given[t].steps}};
    average.outputs[t].path = std::move(paths[t]).finish(inputs);
  }
  if (keeps_total) restore_totals(average, problem);
  share_warnings(sample, of_blocks.warnings, "in a block", diagnostics);
  diagnostics.stages.n_blocks = options.n_blocks;
  if (map.raw != FeatureMap::Raw::fourier) {
    diagnostics.projection = {"one for each block", map.raw_size(), means(0, 2)};
  }
  return average;
}

}  // namespace gramian::detail
