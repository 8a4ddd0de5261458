#include "core/checks.hpp"

#include <cmath>

namespace gramian::detail {
namespace {

// NaN and infinity both turn a sum of zero multiples into NaN, and this loop is vectorised.
template <class Block>
bool is_finite(const Block& block) {
  return (block.array() * 0.0).sum() == 0;
}

template <class Data>
void check_every_cell(const Data& x, std::string_view name) {
  if (is_finite(x)) return;
  for (Index row = 0; row < x.rows(); ++row) {
    for (Index column = 0; column < x.cols(); ++column) {
      if (!std::isfinite(x(row, column))) refuse_cell(name, x(row, column), row, column);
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

void refuse_cell(std::string_view name, double value, Index row, Index column, std::string_view remedy) {
  throw DataError(fmt::format("{} contains {} at row {}, column {}; every value must be finite{}", name,
                              std::isnan(value) ? "NaN" : "infinity", row + 1, column + 1, remedy));
}

void check_result(const Columns& result, std::string_view what) {
  if (is_finite(result)) return;
  throw NumericalError(fmt::format("{} overflowed: the values are too large, so rescale the data", what));
}

}  // namespace gramian::detail
