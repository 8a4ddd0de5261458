#pragma once

#include "features/pool.hpp"

namespace gramian::test {

// Rows as a kernel operator takes them, unscaled. They must outlive it.
struct PooledRows {
  PooledRows(const Kernel& kernel, const RowMatrix& x)
      : inputs(detail::prepare_inputs(x, {kernel, Scale::none}, diagnostics)) {}

  detail::Context context{Resources{}};
  detail::Diagnostics diagnostics;
  detail::Inputs inputs;
  detail::Pool pool{inputs, inputs.sample.live()};
};

}  // namespace gramian::test
