// The stages of partial_fit that all three models share: from a batch to the moments of all rows so far.
//
// A batch alone may be too small to tell what is far out, and the mean of the batches' own robust estimates
// would keep a small sample's bias for ever. So the row policies see each batch beside a reservoir of earlier
// rows, and rows are clipped at a level that grows with all the rows so far. For as long as the reservoir
// holds every row, all are judged again with each batch, and the kernel and the projection are chosen again
// as they double, so that a small first batch leaves no mark.
//
// The first rows of a lasting shift cannot be told from outliers, so no such verdict may be final. Without a
// target, the rows that were set aside are kept and judged again with each batch. With one, see `given_back`.
#pragma once

#include <functional>

#include "data/reservoir.hpp"
#include "gram/sample_size.hpp"
#include "gramian/partial_fit.hpp"
#include "models/states.hpp"
#include "plan/stages.hpp"

namespace gramian {

struct RunningFit::State {
  KernelFeatures features;
  detail::Task task;
  bool centred;
  detail::Reservoir reservoir;             // beside each row: its targets, and then 0 if it was set aside
  detail::Targets units{};                 // of the first batch, without values; the moments are in these
  std::vector<detail::Moments> moments{};  // of (z, y): one, or one for each target if their weights differ
  AnyRows extremes{};                      // PCA: the rows with the largest scores, which settle the signs
  detail::Reservoir doubted{};  // of the rows set aside, without a target; beside each: its influence now
  RowMatrix forgone{};          // for each target: how far the policies moved it in the latest rows
  Matrix balance{};  // for each target: the weighted sum of all such moves, above the sum of their squares
  double projected_rows = 0;  // those on which `features` were chosen
  double lost_energy = 0;     // of those rows
  double rows = 0;
  double set_aside = 0;
  double weight = 0;
  double squared_weight = 0;

  // Whether `features` will be chosen again.
  [[nodiscard]] bool is_provisional() const {
    return reservoir.is_complete() && projected_rows < static_cast<double>(reservoir.capacity);
  }
  // The number of observations: see Sample::count(). Uneven weights are worth Kish's number.
  [[nodiscard]] double count() const { return std::max(weight, weight / squared_weight * weight); }
  [[nodiscard]] detail::SampleSize size() const {
    return {Vector::Constant(1, count()), Vector::Constant(1, 1 / count())};
  }
};

namespace detail {

// Before any batch has been added. `z` are the coordinates of the rows so far. The features are provisional
// if those are fewer than `enough`.
[[nodiscard]] RunningFit::State start_running(const Coordinates& z, const Diagnostics& diagnostics, Task task,
                                              bool centred, Index enough);
// The same from rows, their targets and their weights.
using RunningStart = std::function<RunningFit::State(const AnyRows&, const Columns&, const Vector&)>;

// The method's row policies, before the empirical estimator. `clips` says whether its own would have been a
// robust one.
struct RunningStages : Stages {
  bool clips;
};
[[nodiscard]] RunningStages running_stages(Task task, const Robustness& asked, const Kernel& kernel);

// Returns how much each of the batch's rows counted, in a column for each target.
[[nodiscard]] Matrix add_batch(RunningFit::State& state, const AnyRows& x, const Columns& y,
                               const FeatureOptions& options, const RunningStages& stages,
                               const RunningStart& start, Diagnostics& diagnostics);
// Of all rows without a target, with those that were set aside and now count.
[[nodiscard]] Moments current_moments(const RunningFit::State& state);

// How much of what the policies took from each target to give back, for rows in the order of their arrival.
// `usual` is what they take from earlier rows. The first `known` rows of `forgone` are only history.
//
// If the rows are exchangeable, the share p of `usual` that is as large as a row's is uniform. A cumulative
// sum of log(1 / (2 sqrt p)), the likelihood ratio of small p, then stays near 0, whatever the tails of the
// noise (Vovk's conformal test). As it rises the rows count in full, up to a size that more than a few have
// reached.
[[nodiscard]] Vector given_back(const Vector& forgone, Index known, Vector usual);
inline constexpr Index kRecentRows = 64;  // the history that it needs
// What to add to each target's mean, in its unit. The policies correct a batch for the bias of the earlier
// rows, which it may not share. Their moves then do not sum to 0, and that sum is undone as far as it is
// significant.
[[nodiscard]] Vector unbalanced_part(const RunningFit::State& state);

// Before a batch is added. No kernel but the linear one can learn along a column in which its landmarks
// agree.
void warn_of_newly_varying_columns(const RunningFit::State& state, const Sample& batch, const AnyRows& x,
                                   Diagnostics& diagnostics);
// On the reservoir, since the first batch's own figure says nothing of later rows. Warns if it has risen far.
void measure_lost_energy(const RunningFit::State& state, Diagnostics& diagnostics);

// The reservoir's rows, which stand for the whole weight wherever moments are not enough.
[[nodiscard]] Inputs reservoir_inputs(const RunningFit::State& state, const FeatureOptions& options);

}  // namespace detail
}  // namespace gramian
