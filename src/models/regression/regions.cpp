// A fit in linear time. The rows are divided into overlapping regions, which share the kernel and the noise.
// Each takes the usual road, and then predicts within its own box. Processes take the regions in turn.
#include "select/regions.hpp"

#include "models/regression/large.hpp"

namespace gramian::detail {
namespace {

// What a region's fit leaves. Only the process that fitted it has any rows of these, until they are shared.
struct RegionFit {
  RegionFit(Index inputs, Index outputs)
      : points(0, inputs),
        coefficients(0, outputs),
        influence(0, outputs),
        residuals(0, outputs),
        corrected(0, outputs) {}

  void share(const Sample& sample) {
    for (RowMatrix* each :
         {&splits, &points, &members, &ends, &coefficients, &influence, &residuals, &corrected}) {
      *each = sample.stack(std::move(*each));
    }
  }

  RowMatrix splits = RowMatrix(0, 3);
  RowMatrix points;
  RowMatrix members = RowMatrix(0, 1);
  RowMatrix ends = RowMatrix(0, 1);
  RowMatrix coefficients;  // with the intercepts in the patches' constants
  // For each of its rows; the last two only if the fit found them.
  RowMatrix influence;
  RowMatrix residuals;
  RowMatrix corrected;
};

RowMatrix side_by_side(const RegressionFit& fit, const std::function<Vector(const OutputFit&)>& column) {
  RowMatrix all(column(fit.outputs.front()).size(), std::ssize(fit.outputs));
  for (Index j = 0; const OutputFit& output : fit.outputs) all.col(j++) = column(output);
  return all;
}

RegionFit fit_region(Part part, const Problem& whole, std::vector<Strength> strengths, Index width,
                     Diagnostics& diagnostics) {
  const Context::Hush hush;
  part.inputs.needs_held_out = true;
  for (Strength& each : strengths) {
    each.regularization = at_same_noise(each.regularization, whole.inputs.sample, part.inputs.sample);
  }
  const RegressionFit fit = fit_whole({part.inputs, part.y, whole.options}, strengths, diagnostics);
  Patches patches = fit.map.patches ? *fit.map.patches : Patches::whole(fit.map.landmarks);
  RegionFit found(width, part.y.cols());
  found.splits = patches.tree.splits;
  found.points = std::move(patches.points);
  found.members = patches.members;
  found.ends = patches.ends;
  found.coefficients.resize(patches.feature_count(), Eigen::NoChange);
  found.coefficients.bottomRows(fit.map.mixing.rows()) = fit.map.mixing;
  const RowMatrix intercepts =
      side_by_side(fit, [](const OutputFit& each) { return Vector::Constant(1, each.solution.intercept); });
  for (Index p = 0; p < patches.count(); ++p) {
    found.coefficients.row(patches.constant_feature(p)) = intercepts;
  }
  found.influence = side_by_side(fit, [](const OutputFit& each) { return each.influence; });
  found.residuals =
      side_by_side(fit, [](const OutputFit& each) { return each.residuals.value_or(Vector()); });
  found.corrected = side_by_side(fit, [](const OutputFit& each) { return each.corrected; });
  return found;
}

// The regions' fits, joined in order.
class JoinedFit {
 public:
  JoinedFit(const Problem& problem, const Regions& regions)
      : problem_(problem),
        regions_(regions),
        patches_{regions.places, {}, RowMatrix(0, regions.places.scales.size()), {}, {}},
        coefficients_(0, problem.y.cols()),
        outputs_(problem.y.cols()) {
    for (OutputFit& output : outputs_) {
      output.influence.setOnes(problem.y.rows());
      output.residuals = Vector::Zero(problem.y.rows());
    }
  }

  void add(RegionFit fit) {
    const Sample& sample = problem_.inputs.sample;
    fit.share(sample);
    const auto& [rows, is_own] = regions_.regions[subtrees_.size()];
    const Index first = sample.count_before(std::ssize(rows));
    for (Index t = 0; t < std::ssize(outputs_); ++t) {
      OutputFit& output = outputs_[t];
      if (fit.residuals.rows() < fit.influence.rows()) output.residuals.reset();
      if (fit.corrected.rows() > 0 && output.corrected.size() == 0) output.corrected = problem_.y.col(t);
      for (Index k = 0; k < std::ssize(rows); ++k) {
        if (!is_own[k]) continue;
        output.influence(rows[k]) = fit.influence(first + k, t);
        if (output.residuals) (*output.residuals)(rows[k]) = fit.residuals(first + k, t);
        if (fit.corrected.rows() > 0) output.corrected(rows[k]) = fit.corrected(first + k, t);
      }
    }
    if (fit.ends.rows() == 0) {  // no row lies in its box
      fit.ends.setZero(1, 1);
      fit.coefficients.setZero(1, std::ssize(outputs_));
    }
    subtrees_.push_back({fit.splits});
    append_rows(patches_.ends, fit.ends.array() + static_cast<double>(patches_.members.size()));
    append_rows(patches_.members, fit.members.array() + static_cast<double>(patches_.points.rows()));
    append_rows(patches_.points, fit.points);
    append_rows(coefficients_, fit.coefficients);
  }

  [[nodiscard]] RegressionFit finish(const std::vector<Strength>& strengths) && {
    RegressionFit fit{problem_.inputs.base, std::move(outputs_)};
    patches_.tree = regions_.tree.grafted(subtrees_);
    fit.map.set_patches(std::move(patches_));
    fit.map.mixing = std::exchange(coefficients_, {});
    for (Index t = 0; OutputFit & output : fit.outputs) {
      output.solution = {{}, 0, strengths[t]};
      output.path.missing = "it was fitted in regions; fit again at each lambda";
      if (output.residuals) output.mean = problem_.inputs.sample.mean(problem_.y.col(t) - *output.residuals);
      ++t;
    }
    return fit;
  }

 private:
  const Problem& problem_;
  const Regions& regions_;
  std::vector<KdTree> subtrees_;
  Patches patches_;
  RowMatrix coefficients_;
  std::vector<OutputFit> outputs_;
};

// Over the regions, each of which has left an entry for each target.
PerTarget mean_over_regions(const Sample& sample, const PerTarget& entries, Index targets) {
  const RowMatrix all =
      sample.stack(Eigen::Map<const RowMatrix>(entries.data(), std::ssize(entries) / targets, targets));
  if (all.rows() == 0) return {};
  const Vector means = all.colwise().mean();
  return {means.begin(), means.end()};
}

void describe_regions(const Problem& problem, const Diagnostics& of_regions, const RegressionFit& fit,
                      Index count, Diagnostics& diagnostics) {
  const Sample& sample = problem.inputs.sample;
  share_warnings(sample, of_regions.warnings, "in a region", diagnostics);
  diagnostics.projection = {
      .name = "one for each region", .rank = fit.map.patches->points.rows(), .regions = count};
  diagnostics.filter.solver = fit.map.patches->count() > count ? "patches" : "conjugate gradients";
  diagnostics.rows.robustness = mean_over_regions(sample, of_regions.rows.robustness, problem.y.cols());
  diagnostics.rows.bias_correction =
      mean_over_regions(sample, of_regions.rows.bias_correction, problem.y.cols());
}

}  // namespace

RegressionFit fit_regions(const Problem& problem, Index region_rows, const std::vector<Strength>& given,
                          Diagnostics& diagnostics) {
  const Sample& sample = problem.inputs.sample;
  const Regions regions = divide_into_regions(problem.inputs, region_rows);
  JoinedFit joined(problem, regions);

  Context::begin_stage("fitting regions");
  const Index count = std::ssize(regions.regions);
  const Index turn = sample.cluster() != nullptr ? sample.cluster()->rank() : 0;
  const Index processes = sample.cluster() != nullptr ? sample.cluster()->size() : 1;
  const RegionFit nothing(regions.places.scales.size(), problem.y.cols());
  Diagnostics of_regions;
  for (Index first = 0; first < count; first += processes) {
    const Index end = std::min(first + processes, count);
    std::optional<Part> own;
    for (Index r = first; r < end; ++r) {
      const auto& [rows, is_own] = regions.regions[r];
      if (sample.everywhere(std::ranges::count(is_own, true) == 0)) continue;
      Part part(problem, rows);
      if (r == first + turn) own = std::move(part);
    }
    const RegionFit fit =
        own ? fit_region(std::move(*own), problem, given, regions.places.scales.size(), of_regions) : nothing;
    for (Index r = first; r < end; ++r) joined.add(r == first + turn ? fit : nothing);
    Context::report(static_cast<double>(end) / static_cast<double>(count));
  }

  RegressionFit fit = std::move(joined).finish(given);
  describe_regions(problem, of_regions, fit, count, diagnostics);
  return fit;
}

}  // namespace gramian::detail
