// The graph's eigensolver, k-means, and the two spectral models.
#include <cmath>
#include <numbers>

#include "core/context.hpp"
#include "linalg/chebyshev.hpp"
#include "linalg/k_means.hpp"
#include "operator/neighbour_index.hpp"
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;

namespace spectral {

// Two rings about one centre, whose rows alternate.
RowMatrix rings(Index rows, std::uint64_t seed) {
  RowMatrix x = 0.03 * gaussian(rows, 2, seed);
  for (Index i = 0; i < rows; ++i) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(rows);
    x.row(i) += (i % 2 == 0 ? 1 : 0.3) * Eigen::RowVector2d(std::cos(angle), std::sin(angle));
  }
  return x;
}

TEST_CASE("the walk on a cycle has the eigenvalues cos(2 pi j / n), each twice") {
  const detail::Context context(Resources{});
  constexpr Index kSize = 300;
  const auto step = [&](const Matrix& block) {
    Matrix next(block.rows(), kSize);
    for (Index i = 0; i < kSize; ++i) {
      next.col(i) = (block.col((i + 1) % kSize) + block.col((i + kSize - 1) % kSize)) / 2;
    }
    return next;
  };
  const auto [pairs, has_converged] = linalg::chebyshev_eigenpairs(step, kSize, 5, 1e-7);
  CHECK(has_converged);
  for (Index j = 0; j < 5; ++j) {
    const Index wave = (j + 1) / 2;
    CHECK(std::abs(pairs.values(j) - std::cos(2 * std::numbers::pi * static_cast<double>(wave) / kSize)) <
          1e-12);
  }
  CHECK(relative_error(step(pairs.vectors.transpose()).transpose(),
                       pairs.vectors * pairs.values.asDiagonal()) < 1e-8);
}

TEST_CASE("k-means gives weighted means, and no more centres than points") {
  const detail::Context context(Resources{});
  const Matrix points = vector_of({0, 1, 10, 14});
  const linalg::Centroids two = linalg::k_means(points, vector_of({3, 1, 1, 1}), {2, 2, 10, 0});
  CHECK(two.centres(two.labels[0]) == doctest::Approx(0.25));
  CHECK(two.centres(two.labels[3]) == doctest::Approx(12));
  CHECK(two.error == doctest::Approx((0.75 + 8) / 6));
  CHECK(linalg::k_means(vector_of({1, 1, 2}), Vector::Ones(3), {3, 1, 10, 0}).centres.rows() == 2);
}

TEST_CASE("any number of points get the neighbours of a search by brute force") {
  const detail::Context context(Resources{});
  const Matrix rows = student(600, 3, 2, 1);
  const Matrix points = student(300, 3, 2, 2);
  Vector found(points.rows());
  detail::NeighbourIndex(rows, 32).for_nearest(
      points, 7, [&](Index i, const auto& matches) { found(i) = matches.back().squared_distance; });
  for (Index i = 0; i < points.rows(); ++i) {
    Vector squares = (rows.rowwise() - points.row(i)).rowwise().squaredNorm();
    std::ranges::sort(squares);
    CHECK(found(i) == doctest::Approx(squares(6)).epsilon(1e-9));
  }
}

TEST_CASE("two rings are two clusters, a far row is junk, and the file gives the same") {
  const RowMatrix x = rings(300, 1);
  const SpectralClustering model = fit_spectral_clustering(x);
  const std::vector<Index> labels = model.labels();
  CHECK(model.n_clusters() == 2);
  for (Index i = 0; i < x.rows(); ++i) CHECK(labels[i] == (i % 2 == 0 ? labels[0] : 1 - labels[0]));
  CHECK(model.predict(RowMatrix::Constant(1, 2, 5)).front() == SpectralClustering::kJunk);
  const auto loaded = std::get<SpectralClustering>(model_from_bytes(model_to_bytes({model})).model);
  CHECK(loaded.predict(x) == labels);
  CHECK(loaded.labels() == labels);
  CHECK(fit_spectral_clustering(x, {.n_clusters = 1}).labels() == std::vector<Index>(300, 0));
  CHECK(fit_spectral_clustering(x, {.n_clusters = 4}).n_clusters() == 4);
}

TEST_CASE("even points on a line have a cosine as their first coordinate") {
  const Vector places = Vector::LinSpaced(400, 0.5, 399.5);
  const SpectralEmbedding model = fit_spectral_embedding(RowMatrix(places), {.n_components = 1});
  const Vector cosine = std::sqrt(2) * (std::numbers::pi / 400 * places).array().cos();
  const Vector found = model.embedding().col(0);
  CHECK(relative_error(found(0) > 0 ? found : Vector(-found), cosine) < 0.02);
  const auto loaded = std::get<SpectralEmbedding>(model_from_bytes(model_to_bytes({model})).model);
  CHECK(loaded.transform(RowMatrix(places)) == model.embedding());
}

TEST_CASE("wild and missing cells go back to what their rows imply, also from a file") {
  const RowMatrix clean = (0.3 * gaussian(200, 14, 1)).colwise() + Vector(gaussian(200, 1, 2));
  RowMatrix x = clean;
  x(0, 3) = 1e250;
  x(1, 13) -= 9;
  x(2, 0) = std::nan("");
  const CellRepair model = fit_cell_repair(x.topRows(40));
  const auto loaded = std::get<CellRepair>(model_from_bytes(model_to_bytes({model})).model);
  CHECK((loaded.transform(x) - clean).topRows(3).cwiseAbs().maxCoeff() < 1.2);
  CHECK(loaded.cell_weights(x) == model.cell_weights(x));
}

TEST_CASE("what a graph cannot do is refused by name") {
  const RowMatrix x = gaussian(6, 2, 1);
  CHECK_ERROR(OptionError, fit_spectral_clustering(x, {.n_clusters = 7}), "n_clusters = 7");
  CHECK_ERROR(OptionError, fit_spectral_embedding(x, {.n_components = 6}), "at least 7 different rows");
  CHECK_ERROR(OptionError, fit_spectral_embedding(x, {.diffusion_time = -1}), "diffusion_time");
  CHECK_ERROR(OptionError, fit_spectral_embedding(x, {.method = Method::catoni}), "auto or empirical");
  CHECK_ERROR(OptionError, fit_spectral_clustering(x, {.n_neighbors = 1}), "n_neighbors");
}

}  // namespace spectral
