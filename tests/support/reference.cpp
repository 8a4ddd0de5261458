#include "support/reference.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

namespace gramian::test {

Matrix oracle_value(const std::string& file, const std::string& pointer) {
  const nlohmann::json value =
      nlohmann::json::parse(std::ifstream(file)).at(nlohmann::json::json_pointer(pointer));
  if (value.is_number()) return Matrix::Constant(1, 1, value.get<double>());
  Matrix matrix(value.size(), value[0].size());
  for (Index i = 0; i < matrix.rows(); ++i) {
    for (Index j = 0; j < matrix.cols(); ++j) matrix(i, j) = value[i].is_number() ? value[i] : value[i][j];
  }
  return matrix;
}

double literal_energy(const Vector& squares, double sharpness) {
  const double* q = squares.data();
  const Index n = squares.size();
  double low = -690;
  double high = 690;
  for (int step = 0; step < 56; ++step) {
    const double middle = (low + high) / 2;
    const double root = std::exp(middle);
    double sum = 0;
    for (Index i = 0; i < n; ++i) {
      const double t = sharpness * (q[i] / root - 1);
      const double a = std::fmin(std::fabs(t), 1);
      sum -= (t > 0 ? 1 : -1) * std::log1p(-a + a * a / 2);
    }
    (sum > 0 ? low : high) = middle;
  }
  return low < -689 ? 0 : std::exp(low);
}

double literal_tuned_energy(const Vector& squares) {
  const auto n = static_cast<double>(squares.size());
  const double mean = squares.mean();
  const double variance = mean > 0 ? (squares.array() / mean - 1).square().sum() / (n - 1) : 0;
  if (variance <= 1e-24) return mean;
  const double a = std::min(2 / n * std::log(10), 0.5);
  return literal_energy(squares, std::sqrt(a * (1 - a) / variance));
}

Matrix literal_polarize(const Matrix& w) {
  Matrix c(w.cols(), w.cols());
  for (Index i = 0; i < w.cols(); ++i) {
    for (Index j = 0; j <= i; ++j) {
      c(i, j) = c(j, i) = (literal_tuned_energy((w.col(i) + w.col(j)).cwiseAbs2()) -
                           literal_tuned_energy((w.col(i) - w.col(j)).cwiseAbs2())) /
                          4;
    }
  }
  return c;
}

Matrix literal_rbf(const RowMatrix& a, const RowMatrix& b, double gamma) {
  Matrix k(a.rows(), b.rows());
  for (Index i = 0; i < a.rows(); ++i) {
    for (Index j = 0; j < b.rows(); ++j) k(i, j) = std::exp(-gamma * (a.row(i) - b.row(j)).squaredNorm());
  }
  return k;
}

Eigenpairs eigenpairs_by_eigen(const Matrix& symmetric) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(symmetric);
  return {solver.eigenvalues().reverse(), solver.eigenvectors().rowwise().reverse()};
}

Matrix solve_by_eigen(const Matrix& symmetric, const Matrix& right) { return symmetric.ldlt().solve(right); }

Matrix centred(const Matrix& x) { return x.rowwise() - x.colwise().mean(); }

double subspace_error(const Matrix& components) {
  return static_cast<double>(components.rows()) - components.leftCols(components.rows()).squaredNorm();
}

}  // namespace gramian::test
