#include "models/running/running.hpp"

#include <cmath>

#include "core/checks.hpp"
#include "core/random.hpp"
#include "estimators/variances.hpp"
#include "kernel/traits.hpp"
#include "models/counting.hpp"
#include "models/regression/fit.hpp"

namespace gramian::detail {
namespace {

// The reservoir is as large as the first batch, up to this, which sets an alarm limit of 1% within a fifth.
constexpr Index kMostReservoirRows = 3000;

// This process's rows of the batch, and then on the first process the reservoir's and the doubted ones.
struct Window {
  Inputs inputs;
  Matrix y;
  Index fresh;    // the batch's rows
  bool is_whole;  // these are all the rows so far, at their own weights

  [[nodiscard]] Vector of_rows_to_add(Vector weights) const {
    if (!is_whole) weights.tail(weights.size() - fresh).setZero();
    return weights;
  }
};

bool holds_past(const Sample& batch) { return batch.cluster() == nullptr || batch.cluster()->rank() == 0; }

// Once it has lost rows, the reservoir weighs as many of the batch's rows as it holds. The doubted rows then
// stand for those of its own that were set aside.
Vector past_weights(const RunningFit::State& state, const Sample& batch) {
  const Reservoir& past = state.reservoir;
  if (past.is_complete()) return past.weights;
  Vector weights = past.represented();
  const double usual = batch.total_weight() / static_cast<double>(batch.live_rows());
  const double mean = weights.mean();
  if (state.doubted.x.rows() > 0) {
    weights = end_to_end(weights.cwiseProduct(past.beside.rightCols(1)), state.doubted.represented());
  }
  return usual * (weights / mean);
}

Window window_of(const RunningFit::State& state, const Sample& batch, const AnyRows& x, const Columns& y,
                 const FeatureOptions& options, bool needs_past) {
  const Reservoir& past = state.reservoir;
  const Vector earlier = needs_past && holds_past(batch) ? past_weights(state, batch) : Vector();
  const Vector weights = end_to_end(batch.weights(), earlier);
  Matrix targets(weights.size(), y.cols());
  targets.topRows(x.rows()) = y;
  if (earlier.size() > 0 && y.cols() > 0) targets.bottomRows(earlier.size()) = past.beside.leftCols(y.cols());
  const AnyRows rows =
      needs_past ? one_above_other(x, one_above_other(past.x, state.doubted.x).middleRows(0, earlier.size()))
                 : x;
  Inputs inputs = inputs_for(state.features.state().map, rows,
                             Sample(rows.rows(), weights, batch.seed(), options.resources.cluster));
  if (y.cols() == 0) draw_gaps(inputs);
  return {std::move(inputs), std::move(targets), x.rows(), needs_past && past.is_complete()};
}

// Far rows are moved towards the centre, so that each adds to the covariance what its clipping weight allows.
Coordinates clipped_rows(const Coordinates& z, CountedRows& rows, double count, bool centred) {
  const Vector& weights = rows.weights();
  const Vector centre = centred ? column_means(z, weights) : Vector::Zero(z.rank());
  const RowClipping clipping =
      clip_rows(z, centre, mean_squares(z, centre, weights), weights / z.sample().sum(weights.sum()), count);
  if (clipping.noise.size() == 0) return z;
  rows.influence.col(0).array() *= clipping.weights.array();
  return z.edited([centre, factors = Vector(clipping.weights.cwiseSqrt())](Range r,
                                                                           Eigen::Ref<Matrix> block) {
    block =
        (factors.segment(r.begin, r.size).asDiagonal() * (block.rowwise() - centre.transpose())).rowwise() +
        centre.transpose();
  });
}

void decay(RunningFit::State& state, double factor) {
  for (Moments& moments : state.moments) moments.weight *= factor;
  state.reservoir.decay(factor);
  state.doubted.decay(factor);
  if (state.balance.size() > 0) state.balance.array().colwise() *= Eigen::Array2d(factor, factor * factor);
  state.weight *= factor;
  state.squared_weight *= factor * factor;
}

std::vector<TargetGroup> counted_groups(const Window& window, Coordinates& z, const Stages& stages,
                                        Diagnostics& diagnostics) {
  const bool parts = stages.any_policy(&RowPolicyDefinition::keeps_weights, false);
  std::vector<TargetGroup> groups;
  if (window.y.cols() > 0) {
    groups = group_targets(window.inputs, window.y, {window.inputs.x, window.y, window.inputs.sample}, stages,
                           parts);
  } else {
    groups.push_back({CountedRows(window.inputs.sample), {}});
  }
  for (TargetGroup& group : groups) count_rows(window.inputs, z, stages, group.rows, diagnostics);
  return groups;
}

Precision precision_of(Task task) { return task == Task::covariance ? Precision::squares : Precision::roots; }

// The values of the rows that count, of every process: the batch's, or else the earlier ones.
Vector of_counted(const Window& window, const Vector& weights, const Vector& values, bool are_fresh) {
  const Vector fresh = window.of_rows_to_add(weights);
  return window.inputs.sample.gather(values, rows_with_weight(are_fresh ? fresh : Vector(weights - fresh)));
}

// What a lasting shift gives back to each of the window's rows. `forgone` is how far the policies moved one
// target, and `history` is the same for the rows before the batch, and then moves on.
Vector lasting_part(const Window& window, const Vector& weights, const Vector& forgone,
                    Eigen::Ref<Vector, 0, Eigen::InnerStride<>> history) {
  const Vector in_order = end_to_end(history, of_counted(window, weights, forgone, true));
  const Vector given = given_back(in_order, history.size(), of_counted(window, weights, forgone, false));
  history = in_order.tail(history.size());
  const RowList own = rows_with_weight(window.of_rows_to_add(weights));
  Vector part = Vector::Zero(weights.size());
  part(own) = given.segment(window.inputs.sample.count_before(std::ssize(own)), std::ssize(own));
  return part;
}

// Returns the influence of the window's rows. Their targets are left without any lasting shift, since the
// policies would otherwise take it for a bias of the noise, and add it to later rows a second time.
Matrix add_moments(RunningFit::State& state, Window& window, const RunningStages& stages,
                   Diagnostics& diagnostics) {
  Coordinates z(window.inputs.x, window.inputs.sample, state.features.state().map);
  std::vector<TargetGroup> groups = counted_groups(window, z, stages, diagnostics);
  if (stages.clips) z = clipped_rows(z, groups.front().rows, state.count(), state.centred);
  check_option(state.moments.empty() || state.moments.size() == groups.size(), "method", "changed",
               "the batches of a partial fit must share their row policy");
  if (window.is_whole) state.moments.clear();
  state.moments.resize(groups.size());
  if (state.balance.size() == 0) state.balance.setZero(2, window.y.cols());
  if (state.forgone.size() == 0) state.forgone.setZero(kRecentRows, window.y.cols());
  Matrix influence(z.sample().rows(), std::max<Index>(window.y.cols(), 1));
  for (Index g = 0, first = 0; g < std::ssize(groups); first += groups[g++].rows.targets.count()) {
    const CountedRows& rows = groups[g].rows;
    influence.middleCols(first, rows.influence.cols()) = rows.influence;
    const Vector weights = window.of_rows_to_add(rows.weights());
    Matrix y(z.sample().rows(), rows.targets.count());
    for (Index t = 0; t < y.cols(); ++t) {
      Vector target = rows.targets.in_units(t);
      if (!window.is_whole && !stages.policies.empty()) {
        const Vector forgone = window.y.col(first + t) - target;
        const Vector lasting = lasting_part(window, rows.weights(), forgone, state.forgone.col(first + t));
        auto counted = influence.col(first + t).array();
        counted += (lasting.array() != 0).select((1 - counted) * lasting.array() / forgone.array(), 0.0);
        const Vector moves = weights.cwiseProduct(forgone - lasting) / state.units.unit(first + t);
        state.balance(0, first + t) += z.sample().sum(moves.sum());
        state.balance(1, first + t) += z.sample().sum(moves.squaredNorm());
        target += lasting;
        window.y.col(first + t) -= lasting;
      }
      y.col(t) = (target.array() - state.units.origin(first + t)) / state.units.unit(first + t);
    }
    if (z.sample().sum(weights.sum()) == 0) continue;
    state.moments[g] =
        merged(state.moments[g], moments_of(z, weights, y, state.centred, precision_of(state.task)));
  }
  return influence;
}

Vector kept_rows(const Matrix& influence) { return (influence.array() > 0).rowwise().all().cast<double>(); }

// Enters the new verdicts on the doubted rows, and adds those that have just been set aside.
void review_doubted(RunningFit::State& state, const Window& window, const Vector& influence) {
  const Sample& sample = window.inputs.sample;
  Reservoir& doubted = state.doubted;
  if (window.is_whole) doubted = {};
  doubted.capacity = state.reservoir.capacity;
  if (const Index count = doubted.x.rows(); count > 0) {
    doubted.beside = sample.stack(influence.tail(holds_past(sample) ? count : 0));
  }
  const Vector weights = window.of_rows_to_add((influence.array() == 0).select(sample.weights(), 0.0));
  if (!sample.everywhere(weights.isZero(0))) {
    doubted.add(sample.reweighted(weights), window.inputs.x, influence);
  }
}

// When the rows have doubled, or are about to outgrow the reservoir.
void choose_again(RunningFit::State& state, const Sample& batch, const AnyRows& x, const Columns& y,
                  const RunningStart& start) {
  Reservoir& past = state.reservoir;
  const Index rows = past.x.rows() + batch.live_rows();
  if (static_cast<double>(rows) < 2 * state.projected_rows && rows < past.capacity) return;
  const Index earlier = holds_past(batch) ? past.x.rows() : 0;
  Matrix targets(earlier + x.rows(), y.cols());
  targets.topRows(earlier) = past.beside.topLeftCorner(earlier, y.cols());
  targets.bottomRows(x.rows()) = y;
  const RunningFit::State anew = start(one_above_other(past.x.middleRows(0, earlier), x), targets,
                                       end_to_end(past.weights.head(earlier), batch.weights()));
  state.features = anew.features;
  state.projected_rows = anew.projected_rows;
  state.lost_energy = anew.lost_energy;
  state.moments.clear();
  past.capacity = anew.reservoir.capacity;
}

// Returns the influence of the batch's rows.
Matrix add_live_rows(RunningFit::State& state, const Sample& batch, const AnyRows& x, const Columns& y,
                     const FeatureOptions& options, const RunningStages& stages, Diagnostics& diagnostics) {
  state.weight += batch.total_weight();
  state.squared_weight += batch.sum(batch.weights().squaredNorm());
  Diagnostics of_window;
  const bool is_judged = stages.clips || !stages.policies.empty();
  Window window = window_of(state, batch, x, y, options, is_judged || state.moments.empty());
  const Matrix of_all = add_moments(state, window, stages, of_window);
  if (is_judged && y.cols() == 0) review_doubted(state, window, of_all);
  Matrix influence = of_all.topRows(window.fresh);
  if (window.is_whole && state.reservoir.x.rows() > 0) {
    const Vector kept = batch.stack(kept_rows(of_all.bottomRows(of_all.rows() - window.fresh)));
    state.reservoir.beside.rightCols(1) = kept;
    state.set_aside = static_cast<double>(kept.size()) - kept.sum();
  }
  state.set_aside += static_cast<double>(count_set_aside(batch, influence));
  Matrix beside(x.rows(), y.cols() + 1);
  beside.leftCols(y.cols()) = window.y.topRows(window.fresh);
  beside.rightCols(1) = kept_rows(influence);
  state.reservoir.add(batch, x, beside);

  // What the policies say may be of earlier rows alone, which have had their warning.
  if (window.is_whole || !batch.everywhere((influence.array() > 0.5).all())) {
    for (Remark& remark : of_window.warnings) diagnostics.warn(std::move(remark));
  }
  return influence;
}

}  // namespace

RunningFit::State start_running(const Coordinates& z, const Diagnostics& diagnostics, Task task, bool centred,
                                Index enough) {
  require_square_memory(z.rank());
  const Index rows = z.sample().live_rows();
  return {.features = model_from<KernelFeatures>({z.map(), render(diagnostics)}),
          .task = task,
          .centred = centred,
          .reservoir = {std::clamp(rows, enough, kMostReservoirRows)},
          .projected_rows = static_cast<double>(rows),
          .lost_energy = diagnostics.projection ? diagnostics.projection->lost_energy.value_or(0) : 0};
}

RunningStages running_stages(Task task, const Robustness& asked, const Kernel& kernel) {
  Stages stages = resolve_stages(task, asked, traits_of(kernel));
  const bool clips = !stages.estimator.definition->is_empirical && asked.contamination != 0;
  stages.estimator.definition = &estimator_registry().at("empirical");
  stages.summary.estimator = clips ? "clipped" : "empirical";
  stages.summary.epsilon = stages.reads("epsilon") ? stages.summary.epsilon : std::nullopt;
  return {std::move(stages), clips};
}

Matrix add_batch(RunningFit::State& state, const AnyRows& x, const Columns& y, const FeatureOptions& options,
                 const RunningStages& stages, const RunningStart& start, Diagnostics& diagnostics) {
  check_option(stages.policy_settings.centred == state.centred, y.cols() > 0 ? "fit_intercept" : "center",
               !state.centred, "it cannot change between the batches of a partial fit");
  state.features.state().map.check_rows(x);
  const bool is_first = state.rows == 0;
  if (!is_first && y.cols() != state.units.unit.size()) {
    throw DataError(
        fmt::format("y has {} columns, but earlier batches had {}", y.cols(), state.units.unit.size()));
  }
  const std::uint64_t seed = keyed_bits(options.random_state, static_cast<std::uint64_t>(state.rows));
  const Sample unweighted(x.rows(), {}, seed, options.resources.cluster);
  const Vector weights = options.sample_weight.value_or(unweighted.weights());
  const auto rows = static_cast<double>(unweighted.total_rows());
  state.rows += rows;
  if (options.halflife) decay(state, std::max(std::exp2(-rows / *options.halflife), 1e-100));

  Matrix influence = Matrix::Ones(x.rows(), std::max<Index>(y.cols(), 1));
  if (!unweighted.everywhere(weights.size() == x.rows() && weights.isZero(0))) {
    const Sample batch = unweighted.reweighted(weights).aged(options.halflife);
    if (is_first) {
      state.units = normalised_targets(batch, y, state.centred);
      state.units.values = {};
    }
    // Landmarks that are given by number are rows of the first batch.
    if (options.projection.landmark_rows) {
      state.projected_rows = static_cast<double>(state.reservoir.capacity);
    }
    if (!state.is_provisional()) {
      warn_of_newly_varying_columns(state, batch, x, diagnostics);
    } else if (!is_first) {
      choose_again(state, batch, x, y, start);
    }
    influence = add_live_rows(state, batch, x, y, options, stages, diagnostics);
  }
  if (!is_first) measure_lost_energy(state, diagnostics);
  diagnostics.n_samples = static_cast<Index>(state.rows);
  diagnostics.n_features = x.cols();
  diagnostics.halflife = options.halflife;
  describe_stages(stages, diagnostics);
  if (state.set_aside > 0 || options.contamination) {
    const Reservoir& doubted = state.doubted;
    const double share = doubted.x.rows() > 0 ? 1 - doubted.shares().dot(kept_rows(doubted.beside)) : 1;
    diagnostics.rows.set_aside = std::lround(share * state.set_aside);
  }
  return influence;
}

Moments current_moments(const RunningFit::State& state) {
  const Reservoir& doubted = state.doubted;
  if (doubted.beside.isZero(0)) return state.moments.front();
  const RowList counted = rows_with_weight(doubted.beside.col(0));
  const AnyRows x = take_stored(doubted.x, counted);
  const Sample sample(x.rows(), Vector(doubted.represented().cwiseProduct(doubted.beside.col(0))(counted)));
  return merged(state.moments.front(),
                moments_of({x, sample, state.features.state().map}, sample.weights(), Matrix(x.rows(), 0),
                           state.centred, precision_of(state.task)));
}

Inputs reservoir_inputs(const RunningFit::State& state, const FeatureOptions& options) {
  const Reservoir& past = state.reservoir;
  const FeatureMap& map = state.features.state().map;
  Vector shares = past.shares().cwiseProduct(past.beside.rightCols(1));
  if (shares.isZero(0)) shares = past.shares();
  Inputs inputs = inputs_for(
      map, past.x, Sample(past.x.rows(), state.weight / shares.sum() * shares, options.random_state));
  inputs.is_linear_in_span = options.kernel.is<Linear>() && map.sparse_landmarks.is_sparse();
  return inputs;
}

}  // namespace gramian::detail
