// Which rows are equal, or differ only as two roundings of one row do, or were made from one row.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "data/rows.hpp"

namespace gramian::detail {

// Of the live rows of the whole sample, by their positions among them. The same on every process.
class Copies {
 public:
  // Nothing if the memory cannot hold a few numbers for every row of a large sample. A copy is then one
  // neighbour among very many.
  [[nodiscard]] static std::optional<Copies> find(const AnyRows& x, const Columns& y, const Sample& sample);

  // Visits each set of rows that are equal in x.
  void for_each_cell(const std::function<void(std::span<const Index>)>& visit) const;
  // A near copy has its original's.
  [[nodiscard]] const Matrix& targets() const { return targets_; }
  // Whether some differ by more than rounding, so that a kernel can tell them apart.
  [[nodiscard]] bool has_made_rows() const { return has_made_rows_; }

 private:
  Copies() = default;
  void join_roundings(const RowMatrix& sketches);
  void join_made_rows(const RowMatrix& x);

  Vector cells_;  // a fingerprint of x
  Matrix targets_;
  bool has_made_rows_ = false;
};

}  // namespace gramian::detail
