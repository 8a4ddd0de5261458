// Groups and times: which rows go out together, the objective on them, and the C++ interface.
#include <cmath>
#include <numeric>

#include "metric/block.hpp"
#include "select/held_out_plan.hpp"
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;

namespace {

Vector cycling(Index rows, Index period) {
  return Vector::NullaryExpr(rows, [&](Index i) { return static_cast<double>(7 * i % period); });
}

}  // namespace

TEST_CASE("no split fits a held-out row's group, or a row that is as late") {
  const RowMatrix x = gaussian(300, 2, 1);
  const Matrix none(300, 0);
  const Vector groups = cycling(300, 23);
  const Vector times = cycling(300, 50);
  const detail::Sample sample = detail::Sample(300).dependent(groups, times);
  const auto splits = detail::HeldOutPlan(x, none, sample).splits(5);
  CHECK(splits.size() == 5);
  for (const detail::Split& split : splits) {
    for (const Index held : detail::rows_with_weight(split.is_held.cast<double>())) {
      CHECK(!(split.is_fitted && (groups.array() == groups(held) || times.array() >= times(held))).any());
    }
  }
}

TEST_CASE("the gradient of the loss on held-out groups matches finite differences") {
  const detail::Context context(Resources{});
  const RowMatrix x = gaussian(40, 2, 3);
  detail::Diagnostics diagnostics;
  const detail::Inputs inputs = detail::prepare_inputs(x, {}, diagnostics, {.groups = cycling(40, 9)});
  const detail::LearningPlan plan{.learns_lengths = true};
  const auto rows = learning_rows(inputs, (uniform(40, 1, 4).array() > 0.5).cast<double>().matrix(), plan);
  const auto family = named_family(inputs.base, rows);
  detail::Block block{detail::RowList(40), 40, 0, rows.units};
  std::iota(block.rows.begin(), block.rows.end(), 0);
  const detail::Hyperparameters at{family->at_lengths({}), vector_of({0})};
  const auto objective = [&](Index j, double step) {
    detail::Hyperparameters moved = at;
    moved.kernel(j) += step;
    return 40 * std::log(detail::BlockFit(rows, *family, block, moved).held_out_residuals().squaredNorm());
  };
  const Vector slopes = Vector::NullaryExpr(
      at.kernel.size(), [&](Index j) { return (objective(j, 1e-5) - objective(j, -1e-5)) / 2e-5; });
  CHECK(relative_error(detail::BlockFit(rows, *family, block, at).gradient().kernel, slopes) < 1e-3);
}

TEST_CASE("a model with groups and dates is stored whole") {
  RowMatrix x = gaussian(90, 2, 5);
  x.col(0) = Vector::LinSpaced(90, 0, 89 * 86400);
  const Vector groups = cycling(90, 12);
  const Vector y = groups + x.col(1);
  const Regressor model = fit_regression(x, y, {.dates = {0}, .groups = groups, .time_column = 0});
  const auto copy = std::get<Regressor>(model_from_bytes(model_to_bytes({model})).model);
  CHECK(relative_error(copy.given({.groups = groups}).predict(x), y) < 0.05);
  CHECK(copy.predict(x) == model.predict(x));
  CHECK(copy.predict_std(x) == model.predict_std(x));
  CHECK(copy.predict(x.topRows(0)).rows() == 0);
  CHECK_ERROR(OptionError, copy.given({.time = groups}).predict(x), "reads it from a column");
  CHECK_ERROR(DataError, copy.predict(gaussian(3, 3, 1)), "fitted on 2");
}

TEST_CASE("a group's number comes from its name alone") {
  CHECK(group_id("7") == group_id("7.00"));
  CHECK(group_id("7") != group_id("7.5"));
  CHECK(group_id("a.0") != group_id("a"));
  CHECK(group_id("north") == 7223343413699097.0);
}
