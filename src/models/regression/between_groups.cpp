// A kernel with group effects takes its slopes from within the groups. They are wrong for a new group if the
// effects go with x: each worker's wage rises fast with the years, yet older workers earn little more than
// young ones. So what the prediction for a new group leaves of the training targets is fitted once more, as
// if the rows were independent, and with lambda chosen on whole groups. Where effects and x are unrelated,
// that adds nothing.
#include "models/regression/effects.hpp"
#include "models/regression/fit.hpp"
#include "models/regression/response.hpp"

namespace gramian::detail {
namespace {

constexpr Index kBetweenRank = 100;  // groups are too few to show finer detail
constexpr Index kBetweenRows = 4000;

// On the scale of the linear predictor; under a log link, a step of Newton's method. A row that was set aside
// stands at its fitted value.
Vector left_over(const Vector& y, const Vector& influence, const Vector& of_own, const Vector& of_new,
                 bool has_log_link) {
  if (!has_log_link) return (influence.array() > 0).select(y, of_own) - of_new;
  return (influence.array() > 0).select(y, means_of(of_own)).cwiseQuotient(means_of(of_new)).array() - 1;
}

}  // namespace

std::optional<Regressor> fit_between_groups(const RegressionFit& fit, const Problem& problem,
                                            const std::optional<Regressor>& earlier) {
  const Inputs& inputs = problem.inputs;
  const Response response = response_of(problem.options);
  if (!inputs.effects.group || !inputs.base.coding || response.loss == Loss::quantile) return std::nullopt;
  const RowList drawn = inputs.sample.draw(kBetweenRows, Stream::validation);
  RowMatrix x = gather_dense(inputs.sample, inputs.x, drawn);
  const bool is_corrected = !inputs.sample.everywhere(fit.outputs.front().corrected.size() == 0);
  const bool keeps_all = inputs.sample.everywhere(std::ranges::all_of(
      fit.outputs, [](const OutputFit& each) { return (each.influence.array() > 0).all(); }));
  const Matrix of_own = keeps_all ? Matrix::Zero(x.rows(), problem.y.cols()) : fit.map.apply(x);
  x.col(*inputs.effects.group).setConstant(kNewGroup);
  const Matrix of_new = fit.map.apply(x);
  const Sample sample = inputs.sample.gathered(drawn);

  const RegressionOptions options{
      .missing = Missing::error, .projection = {.rank = kBetweenRank}, .method = Method::empirical};
  Matrix left(x.rows(), of_own.cols());
  Vector curvatures = Vector::Zero(x.rows());
  for (Index j = 0; const OutputFit& output : fit.outputs) {
    const Vector predictor = of_new.col(j).array() + output.solution.intercept;
    left.col(j) =
        left_over(inputs.sample.gather(is_corrected ? output.corrected : Vector(problem.y.col(j)), drawn),
                  inputs.sample.gather(output.influence, drawn),
                  of_own.col(j).array() + output.solution.intercept, predictor, has_log_link(response.loss));
    curvatures += means_of(has_log_link(response.loss) ? Vector((2 - response.power) * predictor)
                                                       : Vector::Zero(x.rows()));
    ++j;
  }
  const Inputs rows{x, sample.reweighted(sample.weights().cwiseProduct(curvatures / curvatures.mean())),
                    inputs.base, inputs.traits};
  std::vector<Strength> given;
  for (Index j = 0; earlier && j < left.cols(); ++j) given.push_back({earlier->regularization()(j)});
  Diagnostics unheard;
  Regressor::State state = state_of(fit_whole({rows, left, options}, given, unheard), {});
  state.solutions.clear();
  if (has_log_link(response.loss)) state.bounds = Eigen::Vector2d(-1, 1).replicate(1, left.cols());
  return without_row_weights(model_from<Regressor>(std::move(state)));
}

}  // namespace gramian::detail
