// The regression gives back whatever the scores hold, and so the noise that lies along the components. What
// the scores cannot predict of a column is partly noise, and shows how large that is. So where the model
// repairs cells, a Wiener filter follows: with each column over its noise, a direction of variance v keeps
// the share 1 - 1 / v of itself.
#include "models/pca/preimages.hpp"

#include "kernel/bandwidth.hpp"
#include "linalg/linalg.hpp"
#include "models/states.hpp"

namespace gramian::detail {
namespace {

// Of that unpredicted variance. The rest is structure beyond the components, and nothing tells the two apart.
constexpr double kNoiseShare = 0.5;

}  // namespace

void Preimages::fit(const KernelPca& pca) {
  const RowMatrix& rows = pca.state().preimage_rows;
  const RowMatrix scores = pca.transform(rows);
  Regressor regression =
      fit_regression(scores, rows,
                     {.kernel = with_median_gamma(Rbf{}, scores, Vector::Ones(scores.rows())),
                      .scale = Scale::none,
                      .projection = {.kind = ProjectionKind::exact},
                      .method = Method::empirical});
  if (pca.state().map.repairs_cells) {
    mean_ = rows.colwise().mean();
    const Matrix offsets = (rows.rowwise() - mean_.transpose()) / std::sqrt(static_cast<double>(rows.rows()));
    Vector noise(rows.cols());
    for (Index j = 0; j < noise.size(); ++j) {
      const Vector& errors = regression.paths()[j].error;
      const double square = errors.size() > 0 ? kNoiseShare * errors.minCoeff() : 0;
      noise(j) = std::max({std::sqrt(square), 1e-5 * offsets.col(j).norm(), 1e-6 * pca.column_scale()(j)});
    }
    const Spectrum axes = linalg::scatter_eigen(offsets * noise.cwiseInverse().asDiagonal());
    const Index kept = (axes.values.array() > 1).count();
    analysis_ = noise.cwiseInverse().asDiagonal() * axes.vectors.leftCols(kept);
    synthesis_ = noise.asDiagonal() * axes.vectors.leftCols(kept) *
                 (1 - axes.values.head(kept).array().inverse()).matrix().asDiagonal();
  }
  regression_ = std::move(regression);
}

Matrix Preimages::of(const KernelPca& pca, const Rows& scores) {
  {
    const std::lock_guard lock(mutex_);
    if (!regression_) fit(pca);
  }
  Matrix rows = regression_.value().predict(scores);
  if (mean_.size() == 0) return rows;
  rows.rowwise() -= mean_.transpose();
  return linalg::times_transpose(linalg::times(rows, analysis_), synthesis_).rowwise() + mean_.transpose();
}

}  // namespace gramian::detail
