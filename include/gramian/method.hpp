// How robust an estimate is: a row policy says how much each row counts, and a Gram estimator turns the
// weighted rows into a matrix. A Method is a preset for both.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "gramian/types.hpp"

namespace gramian {

enum class Method {
  automatic,   ///< chooses from the data how robust to be, and reports what it chose
  empirical,   ///< the classical algorithm
  catoni,      ///< Giulini's estimator on all pairs; in regression, of the joint vector (phi(x), y)
  spherical,   ///< PCA only: the directions come from rows scaled to unit norm
  reweighted,  ///< regression only: rows are weighted by psi(t) / t of their residuals
};

/// An estimate of E[z z'] from the n x k coordinates and n weights of the rows whose weight is positive, in
/// their order. It returns a symmetric k x k matrix, whose negative eigenvalues are then raised to 0.
///
/// - If the fit is centred, so are the coordinates: about their weighted mean, unless a few rows pull that
///   more than a standard error from the clipped mean, which then takes its place. Method::empirical always
///   takes the first, and Method::catoni the second.
/// - In regression there is one more coordinate, the last: y, centred alike and rescaled to have the mean
///   square of the others together. Sigma and gamma are read off the result, and the scaling is undone.
/// - It is called on the calling thread: once for each target, and once more for each fold if lambda is
/// chosen
///   by cross-validation. Across processes, each gets all the rows.
using GramEstimator = std::function<Matrix(const Matrix& coordinates, const Vector& sample_weight)>;

/// One of the library's estimators. As a fit's `estimator` it reads the rows in blocks, and takes the fit's
/// `epsilon` and `updates`. Called as a function, it takes their defaults.
[[nodiscard]] GramEstimator named_estimator(std::string_view name);
[[nodiscard]] std::vector<std::string> estimator_names();

/// How much each row should count, from 0 (set aside) to 1. It gets the uncentred coordinates and the weights
/// of the rows whose weight is positive, and in regression one target in its own units; else `y` is empty.
using RowWeighting =
    std::function<Vector(const Matrix& coordinates, const Vector& y, const Vector& sample_weight)>;

/// The method's own (the default), one of `row_policy_names()`, or a function. Under `contamination`, gross
/// rows are set aside before it runs.
using RowPolicy = std::variant<std::monostate, std::string, RowWeighting>;

[[nodiscard]] std::vector<std::string> row_policy_names();

}  // namespace gramian
