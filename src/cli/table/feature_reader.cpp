#include "cli/table/feature_reader.hpp"

#include <fmt/format.h>

#include <cmath>

#include "gramian/error.hpp"

namespace gramian::cli {

bool FeatureReader::reads_numbers() const {
  return reading_ == Reading::known && column().levels.empty() && !column().clock && !column().left_out;
}

bool FeatureReader::is_new_level(double cell) const {
  return !column().levels.empty() && cell == static_cast<double>(column().levels.size());
}

double FeatureReader::read(const Table& table, Index column) {
  if (cells_.column().left_out) return 0;
  if (reads_numbers() && cells_.column().unit.empty()) return table.number(column);
  std::string cell = table.text(column);
  if (reading_ == Reading::blank) {
    if (is_missing(trimmed(cell))) return std::nan("");
    reading_ = is_word(cell) ? Reading::text : Reading::known;
    return read(table, column);
  }
  if (reading_ != Reading::known) return collect(table, column, std::move(cell));
  try {
    if (!reads_numbers()) return cells_(cell);
    check_unit(cell, cells_.column().unit);
  } catch (const DataError& error) {
    throw DataError(fmt::format("{}: {}", table.place(column), error.what()));
  }
  return table.number(column);
}

double FeatureReader::collect(const Table& table, Index column, std::string cell) {
  if (table.is_gap_among_levels(cell)) return std::nan("");
  if (has_overflowed()) return -1 - group_id(cell);
  const auto [entry, is_new] = numbers_.try_emplace(cell, std::ssize(texts_));
  const Index number = entry->second;
  if (is_new) texts_.push_back({std::move(cell), table.place(column)});
  ++texts_[number].count;
  if (has_overflowed()) require_ids(table, column);
  return static_cast<double>(number);
}

void FeatureReader::require_ids(const Table& table, Index column) const {
  TextCounts counts;
  for (const Text& text : texts_) counts.emplace(text.cell, text.count);
  if (reading_ != Reading::text || !column_of_text(cells_.column().name, counts, use_).left_out) {
    throw DataError(fmt::format("{}: more than the limit of {} levels; pass the column to --id or --ignore",
                                table.place(column), kMaxLevels));
  }
}

std::vector<double> FeatureReader::hashes_in(
    const Eigen::Ref<const Vector, 0, Eigen::InnerStride<>>& cells) const {
  std::vector<double> hashes;
  for (const double cell : cells) {
    if (std::isnan(cell) || texts_.empty()) continue;
    hashes.push_back(cell < 0 ? -1 - cell : group_id(texts_[static_cast<std::size_t>(cell)].cell));
  }
  return hashes;
}

TextCounts FeatureReader::counts_in(const Eigen::Ref<const Vector, 0, Eigen::InnerStride<>>& cells) const {
  if (texts_.empty()) return {};
  std::vector<Index> by_number(texts_.size());
  for (const double cell : cells) {
    if (cell >= 0) ++by_number[static_cast<std::size_t>(cell)];
  }
  TextCounts counts;
  for (std::size_t k = 0; k < texts_.size(); ++k) {
    if (by_number[k] > 0) counts.emplace(texts_[k].cell, by_number[k]);
  }
  return counts;
}

void FeatureReader::recode(Eigen::Ref<Vector, 0, Eigen::InnerStride<>> cells,
                           const Schema::Column& settled) const {
  if (settled.left_out) cells.setZero();
  if (settled.left_out || texts_.empty()) return;
  CellReader reader(settled);
  std::vector<std::optional<double>> values(texts_.size());
  for (double& cell : cells) {
    if (std::isnan(cell)) continue;
    const auto k = static_cast<std::size_t>(cell);
    try {
      if (!values[k]) values[k] = reader(texts_[k].cell);
    } catch (const DataError& error) {
      throw DataError(fmt::format("{}: {}", texts_[k].first_place, error.what()));
    }
    cell = values[k].value_or(0);
  }
}

}  // namespace gramian::cli
