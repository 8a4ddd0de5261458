// How robust an estimate is.
#pragma once

#include <functional>

#include "gramian/types.hpp"

namespace gramian {

enum class Method {
  automatic,   ///< chooses from the data how robust to be, and reports what it chose
  empirical,   ///< the classical algorithm
  catoni,      ///< Giulini's estimator on all pairs; in regression, of the joint vector (phi(x), y)
  spherical,   ///< PCA only: the directions come from rows scaled to unit norm
  reweighted,  ///< regression only: rows are weighted by psi(t) / t of their residuals
};

/// A user's own Gram estimator, which takes the place of Giulini's under Method::catoni. It gets all
/// n x k coordinates, centred if the fit is, and n row weights, and returns a symmetric k x k matrix.
using GramEstimator = std::function<Matrix(const Matrix& coordinates, const Vector& sample_weight)>;

}  // namespace gramian
