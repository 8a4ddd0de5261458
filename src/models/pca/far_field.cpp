#include "models/pca/far_field.hpp"

#include <cmath>

namespace gramian::detail {

Vector FarField::remoteness(const RowMatrix& inputs) const {
  Vector sums = Vector::Zero(inputs.rows());
  for (Index i = 0; i < inputs.rows(); ++i) {
    for (Index j = 0; j < inputs.cols(); ++j) {
      sums(i) += 2 * std::log(std::hypot(1.0, (inputs(i, j) - centre(j)) / scale(j)));
    }
  }
  return sums;
}

}  // namespace gramian::detail
