// What a fitted GramEstimate can do.
#include "core/checks.hpp"
#include "core/context.hpp"
#include "linalg/linalg.hpp"
#include "models/states.hpp"

namespace gramian {

const Matrix& GramEstimate::matrix() const { return state_->matrix; }
const Vector& GramEstimate::location() const { return state_->location; }
const Vector& GramEstimate::weights() const { return state_->weights; }
Index GramEstimate::n_columns() const { return state_->map.n_columns(); }
const Report& GramEstimate::report() const { return state_->report; }

Matrix GramEstimate::precision() const {
  const detail::Context context({});
  Matrix precision = linalg::times_transpose(state_->whitening, state_->whitening);
  linalg::mirror_lower(precision);
  return precision;
}

Vector GramEstimate::spectrum() const {
  const detail::Context context({});
  return linalg::symmetric_eigenvalues(state_->matrix).cwiseMax(0);
}

Vector GramEstimate::mahalanobis(const Rows& x, const Resources& resources) const {
  const detail::Context context(resources);
  const detail::FeatureMap& map = state_->map;
  map.check_rows(x);
  Vector distances(x.rows());
  detail::parallel_ranges(x.rows(), map.block_rows(), [&](detail::Range r) {
    Matrix z(r.size, map.rank());
    map.coordinates(x.middleRows(r.begin, r.size), z);
    z.rowwise() -= state_->location.transpose();
    distances.segment(r.begin, r.size) = linalg::times(z, state_->whitening).rowwise().squaredNorm();
  });
  detail::check_result(distances, "a Mahalanobis distance");
  return distances;
}

}  // namespace gramian
