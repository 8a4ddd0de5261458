// What a fitted GramEstimate can do.
#include "core/checks.hpp"
#include "core/context.hpp"
#include "linalg/linalg.hpp"
#include "models/states.hpp"

namespace gramian {

namespace {

// The distance of a row's other cells is the least that any values in its gaps could give.
void remove_gaps(Matrix& white, const Matrix& whitening, const std::vector<detail::GapPattern>& patterns) {
  for (const detail::GapPattern& pattern : patterns) {
    const Matrix free = linalg::qr_basis(whitening(pattern.columns, Eigen::indexing::all).transpose());
    white(pattern.rows, Eigen::indexing::all) -=
        linalg::times_transpose(linalg::times(detail::take(white, pattern.rows), free), free);
  }
}

}  // namespace

const Matrix& GramEstimate::matrix() const { return state_->matrix; }
const Vector& GramEstimate::location() const { return state_->location; }
const Vector& GramEstimate::weights() const { return state_->weights; }
const Matrix& GramEstimate::loadings() const { return state_->factors.loadings; }
const Vector& GramEstimate::specific_variance() const { return state_->factors.specific_variance; }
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

Vector GramEstimate::mahalanobis(const AnyRows& x, const Resources& resources) const {
  const detail::Context context(resources);
  const detail::FeatureMap& map = state_->map;
  map.check_rows(x);
  Vector distances(x.rows());
  detail::parallel_ranges(x.rows(), map.block_rows(), [&](detail::Range r) {
    Matrix z(r.size, map.rank());
    map.coordinates(x.middleRows(r.begin, r.size), z);
    z.rowwise() -= state_->location.transpose();
    Matrix white = linalg::times(z, state_->whitening);
    if (map.fills_gaps && map.keeps_columns() && !map.is_mixed()) {
      remove_gaps(white, state_->whitening,
                  detail::gap_patterns(detail::to_dense(x.middleRows(r.begin, r.size))));
    }
    distances.segment(r.begin, r.size) = white.rowwise().squaredNorm();
  });
  detail::check_result(distances, "a Mahalanobis distance");
  return distances;
}

}  // namespace gramian
