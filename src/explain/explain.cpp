#include "gramian/explain.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/checks.hpp"
#include "core/context.hpp"
#include "features/subsample.hpp"
#include "models/states.hpp"

namespace gramian {
namespace {

constexpr Index kAveragedRows = 256;
constexpr Index kEffectValues = 40;
constexpr Index kDonors = 2;  // the other rows whose value each row is tried with

Matrix outputs_of(const Regressor& model, const Rows& x) { return model.predict(x); }
Matrix outputs_of(const Classifier& model, const Rows& x) { return model.predict_proba(x); }

template <class Model>
class Probe {
 public:
  Probe(const Model& model, const Rows& cells, const Schema& schema) : model_(model), schema_(schema) {
    if (cells.rows() < 2) throw DataError("at least 2 rows are needed to explain a model on");
    const Index width = schema.columns.empty() ? model.n_columns() : std::ssize(schema.columns);
    if (cells.cols() != width) {
      throw DataError(fmt::format("x has {} columns, but the model was fitted on {}", cells.cols(), width));
    }
    rows = detail::varied_rows(cells, kAveragedRows);
  }

  [[nodiscard]] Matrix predict(const Rows& cells) const {
    return schema_.columns.empty() ? outputs_of(model_, cells) : outputs_of(model_, schema_.expand(cells));
  }

  [[nodiscard]] bool is_categorical(Index column) const {
    if (!schema_.columns.empty()) return !schema_.columns[column].levels.empty();
    const auto& coding = detail::map_of(model_).coding;
    return coding && std::ranges::count(coding->categorical, column) > 0;
  }

  RowMatrix rows;

 private:
  const Model& model_;
  const Schema& schema_;
};

Vector values_to_try(const Rows& cells, Index column, bool is_categorical) {
  std::map<double, Index> counts;
  for (const double value : cells.col(column)) {
    if (!std::isnan(value)) ++counts[value];
  }
  std::vector<double> values;
  values.reserve(counts.size());
  for (const auto& [value, count] : counts) values.push_back(value);
  const Index size = std::min(std::ssize(values), kEffectValues);
  if (is_categorical) {
    std::ranges::stable_sort(values, std::greater<>(), [&](double value) { return counts[value]; });
    values.resize(size);
    std::ranges::sort(values);
  }
  const bool has_gaps = cells.col(column).hasNaN();
  return Vector::NullaryExpr(size + (has_gaps ? 1 : 0), [&](Index k) {
    return k < size ? values[k * (std::ssize(values) - 1) / std::max<Index>(size - 1, 1)] : std::nan("");
  });
}

template <class Model>
Matrix importances_in(const Model& model, const Rows& cells, const Schema& schema,
                      const Resources& resources) {
  const detail::Context context(resources);
  const Probe probe(model, cells, schema);
  const Index n = probe.rows.rows();
  const Matrix plain = probe.predict(probe.rows).replicate(kDonors, 1);
  Matrix changes(cells.cols(), plain.cols());
  for (Index j = 0; j < cells.cols(); ++j) {
    RowMatrix altered = probe.rows.replicate(kDonors, 1);
    for (Index i = 0; i < altered.rows(); ++i) altered(i, j) = probe.rows((i + 1 + i / n) % n, j);
    changes.row(j) = (probe.predict(altered) - plain).colwise().stableNorm();
  }
  for (auto of_target : changes.colwise()) of_target = of_target.stableNormalized().cwiseAbs2();
  return changes;
}

template <class Model>
ColumnEffect effect_in(const Model& model, const Rows& cells, Index column, const Schema& schema,
                       const Resources& resources) {
  const detail::Context context(resources);
  Probe probe(model, cells, schema);
  detail::check_option(column >= 0 && column < cells.cols(), "column", column,
                       fmt::format("must be from 0 to {}", cells.cols() - 1));
  ColumnEffect effect{values_to_try(cells, column, probe.is_categorical(column)), {}};
  for (Index k = 0; k < effect.values.size(); ++k) {
    probe.rows.col(column).setConstant(effect.values(k));
    const Matrix outputs = probe.predict(probe.rows);
    if (k == 0) effect.predictions.resize(effect.values.size(), outputs.cols());
    effect.predictions.row(k) = outputs.colwise().mean();
  }
  return effect;
}

}  // namespace

Matrix column_importances(const Regressor& model, const Rows& cells, const Schema& schema,
                          const Resources& resources) {
  return importances_in(model, cells, schema, resources);
}

ColumnEffect column_effect(const Regressor& model, const Rows& cells, Index column, const Schema& schema,
                           const Resources& resources) {
  return effect_in(model, cells, column, schema, resources);
}

Matrix column_importances(const Classifier& model, const Rows& cells, const Schema& schema,
                          const Resources& resources) {
  return importances_in(model, cells, schema, resources);
}

ColumnEffect column_effect(const Classifier& model, const Rows& cells, Index column, const Schema& schema,
                           const Resources& resources) {
  return effect_in(model, cells, column, schema, resources);
}

}  // namespace gramian
