// Which rows are equal, or differ only as two roundings of one row do.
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

 private:
  Copies() = default;
  void join_near_copies(const RowMatrix& sketches);

  Vector cells_;  // a fingerprint of x
  Matrix targets_;
};

}  // namespace gramian::detail
