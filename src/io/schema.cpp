#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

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

std::vector<std::string> Schema::model_columns() const {
  if (!has_codes) return feature_names();
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Column& column : columns) names.push_back(column.name);
  return names;
}

Index Schema::width() const {
  Index total = 0;
  for (const Column& column : columns) total += has_codes ? 1 : std::max<Index>(1, std::ssize(column.levels));
  return total;
}

std::vector<Index> Schema::categorical() const {
  std::vector<Index> positions;
  for (Index j = 0; j < std::ssize(columns); ++j) {
    if (!columns[j].levels.empty()) positions.push_back(j);
  }
  return positions;
}

bool Schema::pools_new_levels() const {
  return has_codes ||
         std::ranges::any_of(columns, [](const Column& column) { return !column.shares.empty(); });
}

void Schema::count_levels(const Rows& cells, const Cluster* cluster) {
  for (const Index j : categorical()) {
    std::vector<double>& shares = columns[j].shares;
    shares.assign(columns[j].levels.size(), 0);
    for (const double cell : cells.col(j)) {
      if (cell >= 0 && cell < static_cast<double>(shares.size())) shares[static_cast<std::size_t>(cell)] += 1;
    }
    if (cluster != nullptr) cluster->sum(shares);
    const double total = std::max(std::accumulate(shares.begin(), shares.end(), 0.0), 1.0);
    for (double& share : shares) share /= total;
  }
}

RowMatrix Schema::expand(const Rows& cells) const {
  if (cells.cols() != std::ssize(columns)) {
    throw DataError(
        fmt::format("the rows have {} columns, and the schema has {}", cells.cols(), columns.size()));
  }
  if (has_codes) return cells;
  RowMatrix rows = RowMatrix::Zero(cells.rows(), width());
  for (Index i = 0; i < cells.rows(); ++i) {
    Index next = 0;
    for (Index j = 0; j < cells.cols(); ++j) {
      const Index levels = std::ssize(columns[j].levels);
      const double cell = cells(i, j);
      auto slots = rows.row(i).segment(next, std::max<Index>(levels, 1));
      next += slots.size();
      if (levels == 0 || std::isnan(cell)) {
        slots.setConstant(cell);
      } else if (cell >= 0 && cell < static_cast<double>(levels) && cell == std::floor(cell)) {
        slots(static_cast<Index>(cell)) = 1;
      } else if (cell == static_cast<double>(levels) && std::ssize(columns[j].shares) == levels) {
        std::ranges::copy(columns[j].shares, slots.begin());
      } else {
        throw DataError(fmt::format("row {}, column \"{}\": {} is not the position of one of its {} levels",
                                    i + 1, columns[j].name, cell, levels));
      }
    }
  }
  return rows;
}

}  // namespace gramian
