// The features of an additive model, from a table's coding: a smooth function of each number, a 0/1 column
// for each frequent level, and one for each column's gaps.
#pragma once

#include "features/coding.hpp"

namespace gramian::detail {

// A run of features that belong to one of the coding's inputs.
struct AdditiveTerm {
  enum class Kind {
    slope,   // the warp's z
    bends,   // what its bends multiply
    levels,  // 0/1 columns; a number with two values is one
  };
  Kind kind;
  Index input;
  Index size;
};

[[nodiscard]] std::vector<AdditiveTerm> additive_terms(const ColumnCoding& coding);
[[nodiscard]] Index additive_size(const ColumnCoding& coding);
// `filled` is x with its numeric gaps imputed.
void additive_features(const ColumnCoding& coding, const Rows& x, const Rows& filled, Eigen::Ref<Matrix> out);

// For these rows, with their levels.
[[nodiscard]] ColumnCoding additive_coding(const Rows& x, const Rows& filled, const RowList& categorical);

}  // namespace gramian::detail
