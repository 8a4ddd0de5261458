#include "core/checks.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/context.hpp"

namespace gramian::detail {
namespace {

// NaN and infinity both turn a sum of zero multiples into NaN, and this loop is vectorised.
template <class Block>
bool is_finite(const Block& block) {
  return (block.array() * 0.0).sum() == 0;
}

template <class Data>
void check_every_cell(const Data& x, std::string_view name, bool allows_gaps = false,
                      std::string_view remedy = "") {
  const Partition parts(x.rows(), Index{1} << 14);
  std::vector<char> finite(static_cast<std::size_t>(parts.count()));
  parallel_for(parts.count(), [&](Index i) {
    finite[i] = static_cast<char>(is_finite(x.middleRows(parts[i].begin, parts[i].size)));
  });
  const auto first_bad = std::find(finite.begin(), finite.end(), 0);
  if (first_bad == finite.end()) return;
  for (Index row = parts[first_bad - finite.begin()].begin; row < x.rows(); ++row) {
    for (Index column = 0; column < x.cols(); ++column) {
      if (std::isfinite(x(row, column)) || (allows_gaps && std::isnan(x(row, column)))) continue;
      const bool is_gap = std::isnan(x(row, column));
      throw DataError(fmt::format("{} contains {} at row {}, column {}; every value must be finite{}", name,
                                  is_gap ? "NaN" : "infinity", row + 1, column + 1, is_gap ? remedy : ""));
    }
  }
}

}  // namespace

void check_count(std::string_view name, Index value) {
  check_option(value >= 1, name, value, "must be at least 1");
}

void check_at_least_one(std::string_view name, double value) {
  check_option(value >= 1, name, value, "must be at least 1");
}

void check_probability(std::string_view name, double value) {
  check_option(value > 0 && value < 1, name, value, "must lie strictly between 0 and 1");
}

void check_positive(std::string_view name, double value) {
  check_option(value > 0 && std::isfinite(value), name, value, "must be a positive number");
}

void check_not_negative(std::string_view name, double value) {
  check_option(value >= 0 && std::isfinite(value), name, value, "must be a number that is 0 or more");
}

void check_finite(const Rows& x, std::string_view name) { check_every_cell(x, name); }

void check_finite_columns(const Columns& x, std::string_view name) { check_every_cell(x, name); }

void check_cells(const Rows& x, bool allows_gaps) {
  check_every_cell(x, "x", allows_gaps, ", unless the model is fitted with missing = impute");
}

void check_codes(const Rows& x, const std::vector<Index>& columns) {
  constexpr double kLargestCode = 1 << 24;
  for (Index row = 0; row < x.rows(); ++row) {
    for (const Index column : columns) {
      const double code = x(row, column);
      if (std::isnan(code) || (code == std::floor(code) && std::abs(code) <= kLargestCode)) continue;
      throw DataError(
          fmt::format("x is {} at row {}, column {}; a category's code must be a whole number up to {}", code,
                      row + 1, column + 1, kLargestCode));
    }
  }
}

void check_result(const Columns& result, std::string_view what) {
  if (is_finite(result)) return;
  throw NumericalError(fmt::format("{} overflowed: the values are too large, so rescale the data", what));
}

}  // namespace gramian::detail
