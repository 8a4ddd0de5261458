// The formulas of Giulini's section 2, from which a Certificate is worked out.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <vector>

#include "gramian/theory/certificate.hpp"

namespace gramian::detail {

inline constexpr double kNoBound = std::numeric_limits<double>::infinity();
inline constexpr double kGridStep = 0.5;  // the paper's a

// The c of equation 2.7, about 44.29.
inline double paper_constant() {
  using std::numbers::sqrt2;
  return 15 * std::exp((1 + 2 * sqrt2) / 2) / (8 * std::numbers::ln2 * (sqrt2 - 1));
}

// One (lambda, beta) of the grid, with the quantities of equation 2.6. Energies t are in units of s4^2,
// so that no fourth power can overflow.
struct GridPoint {
  double sharpness;
  double perturbation;
  double xi;
  double mu;
  double gamma;
  double shift;  // delta lambda, so that tau = shift / t

  // Phi-(t)
  [[nodiscard]] double lower(double t) const {
    const double slack = gamma + shift / t;
    return xi - mu + 2 * slack < 1 ? t * (1 - slack / (1 + mu - slack)) : 0;
  }

  // Phi+ is 0 up to here, and increasing beyond.
  [[nodiscard]] double edge() const {
    const double margin = 1 - xi - mu - gamma;
    return margin > 0 ? 2 * shift / margin : kNoBound;
  }

  // The inverse of Phi+. Phi+(u) = t is a quadratic equation in u, and this is its larger root.
  [[nodiscard]] double upper(double t) const {
    if (std::isinf(edge())) return kNoBound;
    const double leading = 1 - mu - gamma;
    const double middle = shift + t * (1 - mu) / 2;
    const double root = middle * (1 + std::sqrt(1 - leading * (t / middle) * (shift / middle))) / leading;
    return std::max(edge(), root);
  }

  // B of equation 2.8.
  [[nodiscard]] double relative_error(double t) const {
    return t > edge() ? (gamma + shift / t) / (1 - mu - gamma - 2 * shift / t) : kNoBound;
  }
};

// The paper's formulas at a sample size that need not be the certificate's, in units of s4^2.
class Formulas {
 public:
  Formulas(double n, const theory::MomentBounds& moments, double epsilon)
      : n_(n),
        kappa_(moments.kurtosis),
        root_kappa_(std::sqrt(kappa_)),
        frobenius_(std::pow(moments.frobenius_s4.value_or(moments.s4) / moments.s4, 4)),
        trace_(moments.trace.value_or(0) / (moments.s4 * moments.s4)),
        size_(std::max(1.0, 1 + std::ceil(std::log(n / (72 * (2 + c_) * root_kappa_)) / kGridStep))),
        log_term_(std::log(size_ / epsilon)) {}

  // Equation 7.16: the best lambda for the energy t.
  [[nodiscard]] double sharpness(double t) const {
    const double entropy = (2 + 3 * c_) * frobenius_ / (4 * (2 + c_) * root_kappa_ * t);
    return std::sqrt(2 / (n_ * (kappa_ - 1)) * (entropy + log_term_));
  }

  [[nodiscard]] std::vector<GridPoint> grid() const {
    std::vector<GridPoint> points;
    for (int j = 0; j < static_cast<int>(size_); ++j) {
      const double sharp = sharpness(std::exp(-j * kGridStep));
      const double beta = std::sqrt(2 * (2 + c_) * root_kappa_ * n_ * std::exp(-(j - 0.5) * kGridStep));
      const double cross = (2 + c_) * root_kappa_ / beta;
      const double gamma = sharp * (kappa_ - 1) / 2 + cross +
                           (2 + 3 * c_) * frobenius_ / (2 * beta * beta * sharp) + log_term_ / (n_ * sharp);
      points.push_back(
          {sharp, beta, kappa_ * sharp / 2, sharp * (kappa_ - 1) + cross, gamma, beta / (2 * n_)});
    }
    return points;
  }

  // zeta(t) / sqrt(n), from propositions 2.3 and 6.1. The trace stands for the moments that the grid was
  // built on, so a trace below what they imply cannot be used.
  [[nodiscard]] double deviation(double t) const {
    const double entropy = 0.73 * std::max(trace_, frobenius_ / root_kappa_) / t;
    return (std::sqrt(2.032 * (kappa_ - 1) * (entropy + log_term_)) +
            std::sqrt(98.5 * kappa_ * std::max(trace_, 1 / root_kappa_) / t)) /
           std::sqrt(n_);
  }

  // B*(t). No energy exceeds s4^2, and the grid stops there (lemma 7.6).
  [[nodiscard]] double relative_bound(double t) const {
    const double z = deviation(std::min(t, 1.0));
    return (6 + 1 / (kappa_ - 1)) * z <= 1 ? z / (1 - 4 * z) : kNoBound;
  }

  // Equation 2.13, and a finite B*, which that implies only where kappa >= 3/2.
  [[nodiscard]] bool admits_threshold(double t) const {
    return 8 * deviation(t) <= 1 && std::isfinite(relative_bound(t));
  }

 private:
  double c_ = paper_constant();
  double n_;
  double kappa_;
  double root_kappa_;
  double frobenius_;  // E Tr(A^2) / s4^4
  double trace_;
  double size_;      // K
  double log_term_;  // log(K / epsilon)
};

}  // namespace gramian::detail
