#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/calendar.hpp"
#include "gramian/error.hpp"
#include "gramian/model_file.hpp"

namespace gramian {
namespace {

Index width_of(const Schema::Column& column) {
  if (column.left_out) return 0;
  Index width = std::max<Index>(1, std::ssize(column.levels));
  for (const Cycle cycle : column.cycles) width += std::ssize(detail::cycle_inputs(cycle, true));
  return width;
}

std::vector<Index> columns_where(const Schema& schema, const auto& test) {
  std::vector<Index> found;
  for (Index j = 0; j < std::ssize(schema.columns); ++j) {
    if (test(schema.columns[j])) found.push_back(j);
  }
  return found;
}

bool is_used(const Schema::Column& column) { return !column.left_out; }
bool has_levels(const Schema::Column& column) { return !column.levels.empty(); }
bool has_dates(const Schema::Column& column) { return column.clock.has_value(); }

std::vector<Index> coded_positions(const Schema& schema, const auto& test) {
  std::vector<Index> positions;
  for (Index position = 0; const Index j : columns_where(schema, is_used)) {
    if (schema.has_codes && test(schema.columns[j])) positions.push_back(position);
    ++position;
  }
  return positions;
}

void expand_dates(const Schema::Column& column, const Vector& dates, Eigen::Ref<RowMatrix> out) {
  out.col(0) = (dates.array() - column.origin) / detail::kDay;
  for (Index next = 1; const Cycle cycle : column.cycles) {
    const Matrix values = detail::cycle_values(cycle, dates, true);
    out.middleCols(next, values.cols()) = values;
    next += values.cols();
  }
}

}  // namespace

std::vector<std::string> Schema::feature_names() const {
  std::vector<std::string> names;
  for (const Column& column : columns) {
    if (column.left_out) continue;
    if (column.levels.empty()) names.push_back(column.name);
    for (const std::string& level : column.levels) names.push_back(column.name + "=" + level);
    for (const Cycle cycle : column.cycles) {
      for (const std::string& input : detail::cycle_inputs(cycle, true)) {
        names.push_back(column.name + ":" + input);
      }
    }
  }
  return names;
}

std::vector<std::string> Schema::model_columns() const {
  if (!has_codes) return feature_names();
  std::vector<std::string> names;
  for (const Index j : columns_where(*this, is_used)) names.push_back(columns[j].name);
  return names;
}

Index Schema::width() const { return position_of(std::ssize(columns)); }

Index Schema::position_of(Index column) const {
  Index position = 0;
  for (Index j = 0; j < column; ++j) {
    position += has_codes && is_used(columns.at(j)) ? 1 : width_of(columns.at(j));
  }
  return position;
}

std::vector<Index> Schema::dates() const { return coded_positions(*this, has_dates); }

std::vector<Index> Schema::categorical() const { return coded_positions(*this, has_levels); }

bool Schema::is_plain() const {
  return std::ranges::none_of(columns, [](const Column& column) {
    return !column.levels.empty() || column.clock || column.left_out;
  });
}

bool Schema::pools_new_levels() const {
  return has_codes ||
         std::ranges::any_of(columns, [](const Column& column) { return !column.shares.empty(); });
}

void Schema::count_levels(const Rows& cells, const Cluster* cluster) {
  for (const Index j : columns_where(*this, has_levels)) {
    std::vector<double>& shares = columns[j].shares;
    shares.assign(columns[j].levels.size(), 0);
    for (const double cell : cells.col(j)) {
      if (cell >= 0 && cell < static_cast<double>(shares.size())) shares[static_cast<std::size_t>(cell)] += 1;
    }
    if (cluster != nullptr) cluster->sum(shares);
    const double total = std::max(std::accumulate(shares.begin(), shares.end(), 0.0), 1.0);
    for (double& share : shares) share /= total;
  }
  for (const Index j : columns_where(*this, has_dates)) {
    std::vector<double> all(cells.col(j).begin(), cells.col(j).end());
    if (cluster != nullptr) all = cluster->gather(all);
    std::erase_if(all, [](double date) { return !std::isfinite(date); });
    columns[j].origin = all.empty() ? 0 : std::ranges::min(all);
    columns[j].cycles = detail::cycles_of(Eigen::Map<const Vector>(all.data(), std::ssize(all)));
  }
}

RowMatrix Schema::cells_of(const Rows& rows) const {
  if (!has_codes) return rows;
  if (rows.cols() != width()) {
    throw DataError(fmt::format("the rows have {} columns, and the model takes {}", rows.cols(), width()));
  }
  RowMatrix cells = RowMatrix::Zero(rows.rows(), std::ssize(columns));
  cells(Eigen::indexing::all, columns_where(*this, is_used)) = rows;
  return cells;
}

RowMatrix Schema::expand(const Rows& cells) const {
  if (cells.cols() != std::ssize(columns)) {
    throw DataError(
        fmt::format("the rows have {} columns, and the schema has {}", cells.cols(), columns.size()));
  }
  if (has_codes) return cells(Eigen::indexing::all, columns_where(*this, is_used));
  RowMatrix rows = RowMatrix::Zero(cells.rows(), width());
  std::vector<Index> widths;
  widths.reserve(columns.size());
  for (const Column& column : columns) widths.push_back(width_of(column));
  for (Index i = 0; i < cells.rows(); ++i) {
    Index next = 0;
    for (Index j = 0; j < cells.cols(); ++j) {
      const Index levels = std::ssize(columns[j].levels);
      const double cell = cells(i, j);
      auto slots = rows.row(i).segment(next, widths[j]);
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
  for (const Index j : columns_where(*this, has_dates)) {
    expand_dates(columns[j], cells.col(j), rows.middleCols(position_of(j), widths[j]));
  }
  return rows;
}

}  // namespace gramian
