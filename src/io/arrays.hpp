// One list of arrays, with their shapes, serves to write a model, to read it, and to check that it is safe to
// use. Its `file` is a TensorWriter, with const arrays, or a TensorReader. Faults are DataErrors.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <optional>

#include "core/parse.hpp"
#include "core/sample.hpp"
#include "gramian/error.hpp"
#include "io/safetensors.hpp"

namespace gramian::detail {

template <class Given, class Plain>
concept MaybeConst = std::same_as<std::remove_const_t<Given>, Plain>;

// A number of rows or of columns.
using Extent = std::optional<Index>;
inline constexpr Extent kAnyExtent = std::nullopt;

inline void expect(bool holds, std::string_view fault) {
  if (!holds) throw DataError(fmt::format("it is inconsistent: {}", fault));
}

void expect_shape(std::string_view name, const auto& array, Extent rows, Extent columns = 1) {
  const Index m = rows.value_or(array.rows());
  const Index n = columns.value_or(array.cols());
  expect(array.rows() == m && array.cols() == n,
         fmt::format("\"{}\" is {} x {}, and the other arrays need it to be {} x {}", name, array.rows(),
                     array.cols(), m, n));
}

void expect_finite(std::string_view name, const auto& array, Extent rows, Extent columns = 1) {
  expect_shape(name, array, rows, columns);
  expect(std::all_of(array.data(), array.data() + array.size(), [](double x) { return std::isfinite(x); }),
         fmt::format("\"{}\" holds NaN or infinity", name));
}

void transfer_shaped(auto& file, const std::string& name, auto& array, Extent rows, Extent columns = 1) {
  file.array(name, array);
  expect_shape(name, array, rows, columns);
}

void transfer_finite(auto& file, const std::string& name, auto& array, Extent rows, Extent columns = 1) {
  file.array(name, array);
  expect_finite(name, array, rows, columns);
}

inline void transfer_flag(TensorWriter& file, const std::string& name, bool flag) {
  file.keep(name, flag ? 1.0 : 0.0);
}
inline void transfer_flag(const TensorReader& file, const std::string& name, bool& flag) {
  flag = file.read<double>(name) != 0;
}

RowMatrix row_of_list(const auto& list) {
  RowMatrix row(1, std::ssize(list));
  std::ranges::copy(list, row.data());
  return row;
}

template <class Array>
RowList read_columns(const TensorReader& file, const std::string& name, Index width) {
  const auto stored = file.read<Array>(name);
  RowList columns;
  for (const double column : stored.reshaped()) {
    expect(is_index(column, width), "a column's number is out of range");
    columns.push_back(static_cast<Index>(column));
  }
  return columns;
}

// For an array that not every model has, and that is left out where it is empty.
bool is_stored(const TensorWriter& /*file*/, const std::string& /*name*/, const auto& array) {
  return array.size() > 0;
}
bool is_stored(const TensorReader& file, const std::string& name, const auto& /*array*/) {
  return file.has_array(name);
}

}  // namespace gramian::detail
