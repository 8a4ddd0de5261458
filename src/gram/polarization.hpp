// Giulini's estimator on coordinates that arrive in blocks.
#pragma once

#include "features/coordinates.hpp"
#include "gramian/spectrum.hpp"

namespace gramian::detail {

// The rows' weights, and the confidence 1 - 2 epsilon of each energy.
struct Confidence {
  const Vector& weights;
  double epsilon;
  double least_sharpness = 0;
};

// C(W). `empirical` is the plain weighted mean of w w', to rounding.
[[nodiscard]] Matrix polarize(const Coordinates& w, const Matrix& empirical, const Confidence& confidence);

// Its diagonal alone: the tuned energy of each column, from their plain means of squares.
[[nodiscard]] Vector column_energies(const Coordinates& w, const Vector& empirical,
                                     const Confidence& confidence);

// The eigenpairs of the positive part of Q, for z - centre: start from the empirical matrix of the
// same, and polarize `updates` times in the eigenbasis of the last estimate.
[[nodiscard]] Spectrum catoni_spectrum(const Coordinates& z, const Vector& centre, const Matrix& empirical,
                                       int updates, const Confidence& confidence);

}  // namespace gramian::detail
