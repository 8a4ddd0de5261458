#include "gramian/theory/certificate.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "core/checks.hpp"
#include "gramian/energy.hpp"
#include "theory/formulas.hpp"

namespace gramian::theory {
namespace {

using detail::check_option;
using detail::Formulas;
using detail::GridPoint;
using detail::kNoBound;

Formulas formulas_of(const Certificate& certificate) {
  return {static_cast<double>(certificate.n_rows()), certificate.moments(), certificate.epsilon()};
}

double unit_of(const Certificate& certificate) { return std::pow(certificate.moments().s4, 2); }

// max(energy, sigma), in units of s4^2.
double level_of(const Certificate& certificate, double energy) {
  detail::check_not_negative("energy", energy);
  return std::max(energy, certificate.threshold()) / unit_of(certificate);
}

// The least value in [low, high] at which `holds` turns true, by bisection of its logarithm.
double least_where(double low, double high, const std::function<bool(double)>& holds) {
  if (!holds(high)) return kNoBound;
  for (int step = 0; step < 64; ++step) {
    const double middle = std::sqrt(low * high);
    (holds(middle) ? high : low) = middle;
  }
  return high;
}

double least_rows(const Certificate& certificate, const std::function<bool(const Formulas&)>& suffices) {
  return std::ceil(least_where(1, 1e30, [&](double n) {
    return suffices(Formulas(n, certificate.moments(), certificate.epsilon()));
  }));
}

Vector grid_column(const Certificate& certificate, double GridPoint::*member) {
  const std::vector<GridPoint> grid = formulas_of(certificate).grid();
  Vector column(std::ssize(grid));
  for (Index j = 0; j < column.size(); ++j) column(j) = grid[j].*member;
  return column;
}

// lambda*^2 exp(a / 2) / 3, the factor that propositions 5.1 and 5.2 share.
double clipping_factor(const Formulas& formulas, double level) {
  return std::pow(formulas.sharpness(level), 2) * std::exp(detail::kGridStep / 2) / 3;
}

}  // namespace

Certificate::Certificate(Index n_rows, const MomentBounds& moments, double epsilon,
                         std::optional<double> threshold)
    : n_rows_(n_rows), moments_(moments), epsilon_(epsilon) {
  detail::check_count("n_rows", n_rows);
  check_option(moments.kurtosis > 1 && moments.kurtosis <= 1e15, "kurtosis", moments.kurtosis,
               "must be above 1 and at most 1e15");
  detail::check_positive("s4", moments.s4);
  const double unit = unit_of(*this);
  check_option(std::isnormal(unit), "s4", moments.s4, "its square is out of range, so rescale the data");
  if (moments.trace) detail::check_positive("trace", *moments.trace);
  if (moments.frobenius_s4) detail::check_positive("frobenius_s4", *moments.frobenius_s4);
  check_option(epsilon > 0 && epsilon < 0.5, "epsilon", epsilon, "must be between 0 and 0.5");
  if (threshold) {
    check_option(*threshold >= 0 && *threshold <= unit, "threshold", *threshold,
                 fmt::format("must be between 0 and s4^2 = {:.6g}", unit));
    threshold_ = *threshold;
    return;
  }
  // The paper's closed form for sigma fails at large kappa. The margin survives the change of units.
  const Formulas formulas = formulas_of(*this);
  const double least = least_where(1e-30, 1, [&](double t) { return formulas.admits_threshold(t); });
  if (std::isfinite(least)) threshold_ = std::min(1.0, least * (1 + 1e-12)) * unit;
}

Vector Certificate::sharpness() const { return grid_column(*this, &GridPoint::sharpness); }

Vector Certificate::perturbation() const {
  return grid_column(*this, &GridPoint::perturbation) * unit_of(*this);
}

Interval Certificate::interval(const Values& squares) const {
  if (squares.size() != n_rows_) {
    throw DataError(
        fmt::format("there are {} squares, but the certificate is for {} rows", squares.size(), n_rows_));
  }
  const double unit = unit_of(*this);
  Interval result{0, 0, kNoBound};
  // Equation 2.12 takes the least relative error. Where all are infinite, their numerator decides.
  std::optional<std::pair<double, double>> best;
  for (const GridPoint& point : formulas_of(*this).grid()) {
    const double estimate = energy(squares, point.sharpness);
    result.lower = std::max(result.lower, unit * point.lower(estimate / unit));
    result.upper = std::min(result.upper, unit * point.upper(estimate / unit));
    const double level = level_of(*this, estimate);
    const std::pair score{point.relative_error(level), point.gamma + point.shift / level};
    if (best && *best <= score) continue;
    best = score;
    result.estimate = estimate;
  }
  return result;
}

double Certificate::relative_bound(double energy) const {
  return formulas_of(*this).relative_bound(level_of(*this, energy));
}

double Certificate::empirical_bound_by_radius(double energy, double radius) const {
  detail::check_not_negative("radius", radius);
  const double level = level_of(*this, energy);
  const double robust = relative_bound(energy);
  if (robust >= 1) return kNoBound;
  const double clipped =
      clipping_factor(formulas_of(*this), level) * std::pow(radius / moments_.s4, 4) / (level * level);
  return clipped < 1 ? robust + clipped / ((1 - clipped) * (1 - robust)) : kNoBound;
}

double Certificate::empirical_bound_by_moment(double energy, double s6) const {
  detail::check_not_negative("s6", s6);
  const double level = level_of(*this, energy);
  const double robust = relative_bound(energy);
  if (robust >= 1) return kNoBound;
  const double clipped =
      clipping_factor(formulas_of(*this), level) * std::pow(s6 / moments_.s4, 6) / std::pow(level, 3);
  return robust + clipped / (1 - robust);
}

double Certificate::operator_bound(double energy, double net_radius, double projection_loss) const {
  detail::check_not_negative("net_radius", net_radius);
  detail::check_not_negative("projection_loss", projection_loss);
  const double level = level_of(*this, energy);
  if (!formulas_of(*this).admits_threshold(level_of(*this, 0))) return kNoBound;
  // sqrt(Tr(G^2)) is at most Tr(G), and at most sqrt(E Tr(A^2)) by Jensen's inequality.
  const double norm =
      std::min(moments_.trace.value_or(kNoBound), std::pow(moments_.frobenius_s4.value_or(moments_.s4), 2));
  return 2 * level * unit_of(*this) * relative_bound(energy) + 7 * net_radius * norm + threshold_ +
         3 * projection_loss;
}

double Certificate::rows_for_upper_bound() const {
  return least_rows(*this, [](const Formulas& at) {
    return std::ranges::any_of(at.grid(), [](const GridPoint& p) { return std::isfinite(p.edge()); });
  });
}

double Certificate::rows_for_lower_bound(double energy) const {
  detail::check_not_negative("energy", energy);
  const double t = energy / unit_of(*this);
  return least_rows(*this, [&](const Formulas& at) {
    return std::ranges::any_of(at.grid(), [&](const GridPoint& p) { return p.lower(t) > 0; });
  });
}

double Certificate::rows_for_relative_bound(double energy) const {
  detail::check_not_negative("energy", energy);
  const double t = energy / unit_of(*this);
  return least_rows(*this, [&](const Formulas& at) { return std::isfinite(at.relative_bound(t)); });
}

double projection_loss(const Values& eigenvalues, const Values& distances) {
  if (eigenvalues.size() == 0 || eigenvalues.size() != distances.size()) {
    throw DataError(fmt::format("there are {} eigenvalues and {} distances; each eigenvalue needs one",
                                eigenvalues.size(), distances.size()));
  }
  double least = kNoBound;
  double lost = 0;
  for (Index m = 0; m < eigenvalues.size(); ++m) {
    if (!(eigenvalues(m) >= 0 && eigenvalues(m) <= eigenvalues(std::max<Index>(m - 1, 0)))) {
      throw DataError(
          fmt::format("eigenvalue {} is {}; they must decrease and be 0 or more", m + 1, eigenvalues(m)));
    }
    if (!(distances(m) >= 0 && distances(m) <= 1 + 1e-9)) {
      throw DataError(fmt::format("distance {} is {}; it must be between 0 and 1", m + 1, distances(m)));
    }
    least = std::min(least, lost + eigenvalues(m) / 2);
    lost += eigenvalues(m) * distances(m);
  }
  return least;
}

}  // namespace gramian::theory
