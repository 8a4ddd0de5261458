#include "data/calendar.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/quantile.hpp"

namespace gramian::detail {
namespace {

constexpr double kWeek = 7 * kDay;
constexpr double kYear = 365.2425 * kDay;

double period_of(Cycle cycle) { return cycle == Cycle::day ? kDay : cycle == Cycle::week ? kWeek : kYear; }

double phase_of(double date, double period) { return date / period - std::floor(date / period); }

// The first day of 1970 was a Thursday.
double weekday_of(double date) { return std::floor(7 * phase_of(std::floor(date / kDay) + 3.5, 7)); }

}  // namespace

// Dates that are far apart can still show a short cycle, unless they meet it at one phase. Months and years
// meet the week at phases that only number them. A change of the clocks moves them by an hour, which is no
// cycle either.
std::vector<Cycle> cycles_of(const Values& dates) {
  std::vector<double> sorted(dates.begin(), dates.end());
  std::erase_if(sorted, [](double date) { return !std::isfinite(date); });
  std::ranges::sort(sorted);
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  if (sorted.size() < 3) return {};
  const Eigen::Map<const Vector> all(sorted.data(), std::ssize(sorted));
  const Vector steps = all.tail(all.size() - 1) - all.head(all.size() - 1);
  const Vector even = Vector::Ones(steps.size());
  const double step = median(steps, even);
  const bool is_regular = median((steps.array() - step).abs().matrix(), even) < 0.05 * step;
  std::vector<Cycle> cycles;
  for (const Cycle cycle : {Cycle::day, Cycle::week, Cycle::year}) {
    const double period = period_of(cycle);
    const Eigen::ArrayXd angles =
        2 * std::numbers::pi * all.unaryExpr([&](double date) { return phase_of(date, period); });
    const bool has_one_phase = std::hypot(angles.cos().mean(), angles.sin().mean()) > 0.99;
    if (sorted.back() - sorted.front() + step >= 0.99 * period && !has_one_phase &&
        (cycle == Cycle::day || step < 0.75 * period || !is_regular)) {
      cycles.push_back(cycle);
    }
  }
  return cycles;
}

std::vector<std::string> cycle_inputs(Cycle cycle, bool spelled_out) {
  if (cycle == Cycle::day) return {"sin_day", "cos_day", "sin_half_day", "cos_half_day"};
  if (cycle == Cycle::year) return {"sin_year", "cos_year", "sin_half_year", "cos_half_year"};
  if (!spelled_out) return {"weekend", "weekday"};
  return {"weekend", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};
}

Matrix cycle_values(Cycle cycle, const Values& dates, bool spelled_out) {
  return Matrix::NullaryExpr(
      dates.size(), std::ssize(cycle_inputs(cycle, spelled_out)), [&](Index i, Index k) -> double {
        if (std::isnan(dates(i))) return dates(i);
        if (cycle != Cycle::week) {
          const double angle = (k < 2 ? 2 : 4) * std::numbers::pi * phase_of(dates(i), period_of(cycle));
          // Rounded, so that a phase which recurs has one value, and a sine that is always 0 is constant.
          return std::round(1e6 * (k % 2 == 0 ? std::sin(angle) : std::cos(angle))) / 1e6;
        }
        const double day = weekday_of(dates(i));
        if (k == 0) return day >= 5 ? 1 : 0;
        return !spelled_out ? day : day == static_cast<double>(k - 1) ? 1 : 0;
      });
}

}  // namespace gramian::detail
