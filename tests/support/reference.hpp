// Slow, literal versions of the formulas, which share no code with the library.
#pragma once

#include <string>

#include "gramian/types.hpp"

namespace gramian::test {

// An entry of the oracle's values.json, by JSON pointer, as a matrix; a list is a column.
Matrix oracle_value(const std::string& file, const std::string& pointer);

double literal_energy(const Vector& squares, double sharpness);  // by bisection
double literal_tuned_energy(const Vector& squares);
Matrix literal_polarize(const Matrix& w);
Matrix literal_rbf(const RowMatrix& a, const RowMatrix& b, double gamma);

struct Eigenpairs {
  Vector values;  // decreasing
  Matrix vectors;
};
Eigenpairs eigenpairs_by_eigen(const Matrix& symmetric);
Matrix solve_by_eigen(const Matrix& symmetric, const Matrix& right);
Matrix centred(const Matrix& x);  // each column less its mean
// The sum of squared sines of the angles between the row space of `components` and the first axes.
double subspace_error(const Matrix& components);

}  // namespace gramian::test
