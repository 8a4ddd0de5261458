#include "cli/table/feature_reader.hpp"

#include <fmt/format.h>

#include <cmath>

#include "gramian/error.hpp"

namespace gramian::cli {
namespace {

double at_place(const Table& table, Index column, const auto& read) try {
  return read();
} catch (const DataError& error) {
  throw DataError(fmt::format("{}: {}", table.place(column), error.what()));
}

}  // namespace

void refuse_levels(const std::string& where) {
  throw DataError(fmt::format("{}: more than the limit of {} levels; pass the column to --id or --ignore",
                              where, kMaxLevels));
}

bool FeatureReader::reads_numbers() const {
  return reading_ == Reading::known && column().levels.empty() && !column().clock && !column().left_out;
}

bool FeatureReader::is_new_level(double cell) const {
  return !column().levels.empty() && cell == static_cast<double>(column().levels.size());
}

double FeatureReader::read(const Table& table, Index column) {
  if (cells_.column().left_out) return 0;
  if (reads_numbers()) {
    const double number = table.number(column);
    return at_place(table, column, [&] { return cells_.admit(number, table.sign(column)); });
  }
  std::string cell = table.text(column);
  if (reading_ == Reading::known) return at_place(table, column, [&] { return cells_(cell); });
  if (reading_ != Reading::blank) return collect(table, column, std::move(cell));
  if (is_missing(trimmed(cell))) return std::nan("");
  reading_ = is_word(cell) ? Reading::text : Reading::known;
  return read(table, column);
}

void FeatureReader::pass_over(const Eigen::Ref<const Vector, 0, Eigen::InnerStride<>>& numbers) {
  if (!cells_.has_met_per_cents()) return;
  for (const double number : numbers) cells_.admit(number, "");
}

double FeatureReader::collect(const Table& table, Index column, std::string cell) {
  if (table.is_gap_among_levels(cell)) return std::nan("");
  if (has_overflowed()) return -1 - group_id(cell);
  const auto [entry, is_new] = numbers_.try_emplace(cell, std::ssize(texts_));
  const Index number = entry->second;
  if (is_new) texts_.push_back({std::move(cell), table.place(column)});
  ++texts_[number].count;
  if (has_overflowed()) pass_limit(table, column);
  return static_cast<double>(number);
}

// Only dates and what is left out may go on.
void FeatureReader::pass_limit(const Table& table, Index column) {
  TextCounts counts;
  for (const Text& text : texts_) counts.emplace(text.cell, text.count);
  holds_dates_ = reading_ == Reading::text && use_.takes_dates && holds_dates(counts, use_);
  if (holds_dates_) return;
  if (reading_ != Reading::text || !column_of_text(cells_.column().name, counts, use_).left_out) {
    refuse_levels(table.place(column));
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
