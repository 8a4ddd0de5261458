#include "robust/row_policy.hpp"

#include "core/allocate.hpp"
#include "core/checks.hpp"

namespace gramian {
namespace detail {
namespace {

void apply_own_weighting(const PolicyInput& input, CountedRows& rows, Diagnostics& /*diagnostics*/) {
  const Sample& sample = input.z.sample();
  require_memory(matrix_bytes(2 * sample.live_rows(), input.z.rank()),
                 "passing all coordinates to your row_policy", "lower rank");
  const RowList own = rows_with_weight(rows.weights());
  const Vector y = rows.targets.count() > 0 ? Vector(sample.gather(rows.targets.in_units(0), own)) : Vector();
  const Matrix z = input.z.gather(own);
  const Vector given = input.settings.function(z, y, sample.gather(rows.weights(), own));
  if (given.size() != z.rows()) {
    throw OptionError(fmt::format("row_policy: it returned {} values for {} rows", given.size(), z.rows()));
  }
  for (const double each : given) {
    check_option(each >= 0 && each <= 1, "a row_policy's result", each, "must be from 0 to 1");
  }
  if (given.isZero(0)) throw OptionError("row_policy: it set every row aside");
  const Index first = sample.count_before(std::ssize(own));
  Vector factors = Vector::Ones(sample.rows());
  for (Index i = 0; i < std::ssize(own); ++i) factors(own[i]) = given(first + i);
  rows.weigh(factors);
}

}  // namespace

CountedRows::CountedRows(const Sample& sample, Targets given, Matrix held)
    : targets(std::move(given)),
      raw(held.size() > 0 || sample.rows() == 0 ? targets.values.cwiseMax(-1e150).cwiseMin(1e150) : Matrix()),
      influence(Matrix::Ones(sample.rows(), std::max<Index>(targets.count(), 1))),
      is_corrected(targets.count()),
      sample_(&sample),
      held_(std::move(held)) {}

void CountedRows::weigh(const Vector& factors) {
  weights_ = Vector(weights().cwiseProduct(factors));
  influence.array().colwise() *= factors.array();
  if (held_.cols() > 0) held_.array().colwise() *= factors.array();
  // The square of a gross target could overflow.
  for (auto target : targets.values.colwise()) target = (factors.array() > 0).select(target, 0.0);
  for (auto target : raw.colwise()) target = (factors.array() > 0).select(target, 0.0);
  smoother_.reset();
}

const SpectralSmoother& CountedRows::smoother(const Coordinates& z, bool intercept) {
  return smoother_ ? *smoother_ : smoother_.emplace(z, weights(), intercept);
}

Registry<RowPolicyDefinition>& row_policy_registry() {
  static Registry<RowPolicyDefinition> registry("row_policy");
  return registry;
}

const RowPolicyDefinition& own_row_policy() {
  static const RowPolicyDefinition own{.name = "custom", .apply = apply_own_weighting};
  return own;
}

Index count_set_aside(const Sample& sample, const Columns& influence) {
  const auto is_aside = (influence.array() == 0).rowwise().any() && sample.weights().array() > 0;
  return static_cast<Index>(sample.sum(static_cast<double>(is_aside.count())));
}

}  // namespace detail

std::vector<std::string> row_policy_names() { return detail::row_policy_registry().names(); }

}  // namespace gramian
