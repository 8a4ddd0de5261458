#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "gramian/error.hpp"
#include "gramian/model_file.hpp"

namespace gramian {

std::vector<std::string> Schema::feature_names() const {
  std::vector<std::string> names;
  for (const Column& column : columns) {
    if (column.levels.empty()) names.push_back(column.name);
    for (const std::string& level : column.levels) names.push_back(column.name + "=" + level);
  }
  return names;
}

RowMatrix Schema::expand(const Rows& cells) const {
  if (cells.cols() != std::ssize(columns)) {
    throw DataError(
        fmt::format("the rows have {} columns, and the schema has {}", cells.cols(), columns.size()));
  }
  Index width = 0;
  for (const Column& column : columns) width += std::max<Index>(1, std::ssize(column.levels));
  RowMatrix rows = RowMatrix::Zero(cells.rows(), width);
  for (Index i = 0; i < cells.rows(); ++i) {
    Index next = 0;
    for (Index j = 0; j < cells.cols(); ++j) {
      const Index levels = std::ssize(columns[j].levels);
      const double cell = cells(i, j);
      if (levels == 0) {
        rows(i, next++) = cell;
        continue;
      }
      if (!(cell >= 0 && cell < static_cast<double>(levels) && cell == std::floor(cell))) {
        throw DataError(fmt::format("row {}, column \"{}\": {} is not the position of one of its {} levels",
                                    i + 1, columns[j].name, cell, levels));
      }
      rows(i, next + static_cast<Index>(cell)) = 1;
      next += levels;
    }
  }
  return rows;
}

}  // namespace gramian
