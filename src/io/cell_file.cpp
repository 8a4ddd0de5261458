#include "io/cell_file.hpp"

#include "io/arrays.hpp"

namespace gramian::detail {
namespace {

void transfer_cells(auto& file, MaybeConst<CellModel> auto& cells, Index d) {
  auto& warps = cells.warps;
  transfer_finite(file, "imputer.centre", warps.centre, d);
  transfer_finite(file, "imputer.spread", warps.spread, d);
  transfer_finite(file, "imputer.low", warps.low, d);
  transfer_finite(file, "imputer.high", warps.high, d);
  expect((warps.low.array() <= warps.high.array()).all(), "the imputer's ranges are empty");
  if (is_stored(file, "cells.linear_part", warps.linear_part)) {
    transfer_finite(file, "cells.linear_part", warps.linear_part, d, 2);
    expect(warps.linear_part.minCoeff() > 0, "a column's warp has no linear part");
  }
  auto& means = cells.means;
  if (is_stored(file, "cells.centres", means.centres)) {
    transfer_finite(file, "cells.centres", means.centres, kAnyExtent, d);
    transfer_finite(file, "cells.unit", means.unit, d);
    file.array("cells.temperature", means.temperature);
    expect(means.unit.minCoeff() > 0 && means.temperature > 0, "the local means have no unit");
  }
  if (!cells.tolerance) return;
  auto& tolerance = *cells.tolerance;
  transfer_finite(file, "cells.deviation", tolerance.deviation, d);
  transfer_finite(file, "cells.reach", tolerance.reach, d);
  transfer_shaped(file, "cells.common", tolerance.common, d);
  file.array("cells.limit", tolerance.limit);
  expect(tolerance.deviation.minCoeff() > 0 && tolerance.reach.minCoeff() > 0 && tolerance.limit > 0,
         "a cell's tolerance is not positive");
}

// The laws stand one above the other. A file without their precisions has independent columns of no spread.
std::vector<GaussianLaw> read_laws(const TensorReader& file, Index d) {
  GaussianLaw all;
  transfer_finite(file, "imputer.mean", all.mean, d);
  file.array("imputer.precision", all.precision);
  if (all.precision.size() == 0) all.precision.setConstant(d, 1, 1e100);
  expect_finite("imputer.precision", all.precision, d, kAnyExtent);
  std::vector<GaussianLaw> laws;
  for (Index first = 0; first < d; first += all.precision.cols()) {
    const Index width = std::min(all.precision.cols(), d - first);
    laws.push_back({all.mean.segment(first, width), all.precision.block(first, 0, width, width)});
    expect(laws.back().precision.diagonal().minCoeff() > 0, "a column's precision is not positive");
  }
  return laws;
}

}  // namespace

void write_cells(const FeatureMap& map, TensorWriter& file) {
  const Index d = map.n_columns();
  const CellModel& cells = *map.cells;
  transfer_cells(file, cells, d);
  GaussianLaw all{Vector(d), Matrix::Zero(d, cells.laws.front().mean.size())};
  for (Index first = 0; const GaussianLaw& law : cells.laws) {
    const Index width = law.mean.size();
    all.mean.segment(first, width) = law.mean;
    all.precision.block(first, 0, width, width) = law.precision;
    first += width;
  }
  file.keep("imputer.mean", std::move(all.mean));
  file.keep("imputer.precision", std::move(all.precision));
  if (map.repairs_cells) file.text("cells", map.fills_gaps ? "wild and missing" : "wild");
}

void read_cells(const TensorReader& file, FeatureMap& map) {
  const Index d = map.n_columns();
  CellModel cells{.warps = {}, .laws = read_laws(file, d)};
  cells.warps.linear_part.setOnes(d, 2);
  if (file.has_array("cells.limit")) cells.tolerance.emplace();
  transfer_cells(file, cells, d);
  map.repairs_cells = file.has_text("cells");
  map.fills_gaps = !map.repairs_cells || file.text("cells") != "wild";
  map.cells = std::make_shared<const CellModel>(std::move(cells));
}

}  // namespace gramian::detail
