// From each class's least-squares score m to probabilities: a multinomial logistic regression on held-out
// scores, with the logits
//
//     g(m_c) + b_c + sum_d A_cd m_d
//
// g is a line plus a few sigmoids, and is the same for every class. A is left out if there are many classes.
#pragma once

#include "core/sample.hpp"

namespace gramian::detail {

struct Calibration {
  Vector curve;   // g's coefficients
  Vector biases;  // b
  Matrix mixing;  // A, or empty

  static constexpr Index kCurveSize = 6;
  [[nodiscard]] Matrix log_probabilities(const Matrix& scores) const;
};

struct CalibrationRows {
  const Sample& sample;
  Matrix scores;   // a column for each class
  RowList labels;  // counted from 0
  Vector counts;   // of observations; 0 for a row without scores
};

// The share of labels that differ from the class with the highest score, among the rows where that leads
// most.
[[nodiscard]] double share_of_wrong_labels(const CalibrationRows& rows);

struct Calibrated {
  Calibration calibration;
  Vector trust;  // for each row, the chance that its label is right
  double log_loss;
  double error_rate;
  double log_loss_of_shares;  // of giving each class its share of the rows
  bool has_converged;
};

// The mean entropy of the probabilities that it gives these rows.
[[nodiscard]] double mean_entropy(const Calibration& calibration, const CalibrationRows& rows);
// With its logits scaled down, if need be, until that is at least `entropy`.
[[nodiscard]] Calibration tempered(const Calibration& calibration, const CalibrationRows& rows,
                                   double entropy);

// `wrong_share` of the labels are taken to have been replaced by another class at random. The probabilities
// are those of the true class.
[[nodiscard]] Calibrated calibrate(const CalibrationRows& rows, double wrong_share);

}  // namespace gramian::detail
