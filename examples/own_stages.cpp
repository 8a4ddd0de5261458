// Brings a kernel, a Gram estimator and a filter of your own to the pipeline.
#include <gramian/gramian.hpp>
#include <iostream>

int main() {
  using gramian::Matrix;
  using gramian::Rows;
  using gramian::Vector;

  // The rational quadratic kernel 1 / (1 + |a - b|^2), a tile at a time.
  const gramian::CustomKernel kernel{[](const Rows& a, const Rows& b) {
    Matrix tile(a.rows(), b.rows());
    for (gramian::Index j = 0; j < b.rows(); ++j) {
      tile.col(j) = 1 / (1 + (a.rowwise() - b.row(j)).rowwise().squaredNorm().array());
    }
    return tile;
  }};

  // The Gram matrix of rows whose squared norms are capped at 4.
  const gramian::GramEstimator estimator = [](const Matrix& z, const Vector& weights) -> Matrix {
    const Vector capped = weights.array() * 4 / z.rowwise().squaredNorm().array().max(4);
    return z.transpose() * capped.asDiagonal() * z / weights.sum();
  };

  // t / (t^2 + lambda^2), which damps small eigenvalues harder than Tikhonov's filter does.
  const gramian::CustomFilter filter{[](const Vector& t, double regularization) -> Vector {
    return t.array() / (t.array().square() + regularization * regularization);
  }};

  const Vector x = Vector::LinSpaced(300, -3, 3);
  const Vector y = x.array().sin();
  const auto model =
      gramian::fit_regression(x, y, {.kernel = kernel, .estimator = estimator, .filter = filter});
  const double error = (model.predict(x) - y).cwiseAbs().maxCoeff();
  std::cout << model.report() << "largest error: " << error << '\n';
  return error < 0.01 ? 0 : 1;
}
