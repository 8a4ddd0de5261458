#include "cli/table/batch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/table/cells.hpp"
#include "cli/table/dates.hpp"
#include "core/context.hpp"
#include "gramian/error.hpp"

namespace gramian::cli {

namespace {

constexpr Index kCopiedCells = 16'384;

std::string missing_message(const Table& table, const Roles& roles, Index column) {
  const std::string text = table.text(column);
  const bool has_letters =
      std::ranges::any_of(text, [](unsigned char c) { return std::isalpha(c) != 0; }) && text != "nan";
  return fmt::format("{}: the value is missing{}. Pass --missing drop to leave out such rows{}",
                     table.place(column),
                     has_letters ? fmt::format(", which is how {} is read", shown(text)) : "",
                     std::ranges::count(roles.features, column) > 0 ? ", or fit with --missing impute" : "");
}

}  // namespace

Batch::Batch(const Schema& schema, const RowPolicy& policy)
    : policy_(policy),
      pools_new_levels_(schema.pools_new_levels()),
      cells_(0, std::ssize(schema.columns)),
      targets_(0, std::ssize(schema.targets)) {
  for (const Schema::Column& column : schema.columns) {
    clocks_.push_back(column.clock);
    auto& codes = codes_.emplace_back();
    for (const std::string& level : column.levels) codes.emplace(level, static_cast<double>(codes.size()));
    levels_are_fixed_ = levels_are_fixed_ || !codes.empty();
  }
}

Index Batch::read(Table& table, const Roles& roles, bool with_features, Index limit) {
  const bool is_sparse = table.heading().is_sparse;
  with_features = with_features && !is_sparse;
  const bool is_plain = with_features && takes_numbers_alone(roles);
  Index count = 0;
  while (count < limit && table.next()) {
    ++count;
    grow(1, with_features);
    const std::optional<Index> missing = read_row(table, roles, with_features);
    if (missing && !policy_.drop_missing) throw DataError(missing_message(table, roles, *missing));
    label(table, roles, !missing);
    if (!missing) ++size_;
    if (!missing && is_sparse) sparse_.add(table);
    if (!is_plain) continue;
    const auto known = table.take_known_rows(limit - count);
    append_known(known, roles);
    count += known.rows();
  }
  return count;
}

bool Batch::takes_numbers_alone(const Roles& roles) const {
  return std::ranges::count(roles.is_categorical, true) == 0 && roles.id.empty() && !roles.weights &&
         !roles.exposure && !roles.groups && !roles.time &&
         std::ranges::none_of(clocks_, &std::optional<Clock>::has_value) && !policy_.line_numbers &&
         !policy_.has_classes && !has_log_link(policy_.response.loss);
}

void Batch::append_known(const Eigen::Map<const RowMatrix>& rows, const Roles& roles) {
  if (rows.rows() == 0) return;
  grow(rows.rows(), true);
  // Most of the time goes into touching new pages, which the threads can share.
  detail::parallel_ranges(rows.rows(), kCopiedCells / rows.cols() + 1, [&](detail::Range r) {
    for (Index i = r.begin; i < r.begin + r.size; ++i) {
      for (Index j = 0; j < cells_.cols(); ++j) cells_(size_ + i, j) = rows(i, roles.features[j]);
      for (Index j = 0; j < std::ssize(roles.targets); ++j) {
        targets_(size_ + i, j) = rows(i, roles.targets[j]);
      }
    }
  });
  size_ += rows.rows();
  labels_.kept.resize(labels_.kept.size() + rows.rows(), true);
}

// These resizes are reallocs, which move large blocks without copying and leave new pages untouched.
void Batch::grow(Index rows, bool with_features) {
  const Index capacity = size_ + size_ / 2 + rows + 15;
  if (with_features && cells_.rows() < size_ + rows) cells_.conservativeResize(capacity, std::ssize(codes_));
  if (weights_.size() >= size_ + rows) return;
  targets_.conservativeResize(capacity, targets_.cols());
  for (Vector* each : {&weights_, &exposure_, &groups_, &times_}) each->conservativeResize(capacity);
}

std::optional<Index> Batch::read_row(const Table& table, const Roles& roles, bool with_features) {
  std::optional<Index> missing;
  const auto number = [&](Index column, const std::optional<Clock>& clock = {}) {
    const double value = clock ? read_date(table, column, *clock, policy_.date_format) : table.number(column);
    if (std::isnan(value) && !missing) missing = column;
    return value;
  };
  const auto is_gap = [&](Index feature, const std::string& level) {
    return (trimmed(level).empty() || level == "NA") && !codes_[feature].contains(level);
  };
  const Index features = with_features ? std::ssize(roles.features) : 0;
  bool has_levels = false;
  for (Index j = 0; j < features; ++j) {
    if (!roles.is_categorical[j]) {
      cells_(size_, j) = number(roles.features[j], clocks_[j]);
      continue;
    }
    has_levels = true;
    if (!missing && is_gap(j, table.text(roles.features[j]))) missing = roles.features[j];
  }
  if (policy_.keeps_gaps) missing.reset();
  for (Index j = 0; j < std::ssize(roles.targets) && !policy_.has_classes; ++j) {
    targets_(size_, j) = number(roles.targets[j]);
  }
  if (roles.exposure) exposure_(size_) = number(*roles.exposure);
  if (roles.weights && (weights_(size_) = number(*roles.weights)) < 0) {
    throw DataError(fmt::format("{}: a weight cannot be negative", table.place(*roles.weights)));
  }
  if (!missing) missing = read_dependence(table, roles);
  if (!missing) check_targets(table, roles);
  // Only now, so that a dropped row adds no class and no level.
  if (policy_.has_classes && !missing) {
    const std::string name = table.text(roles.targets.front());
    if (name.empty() || name == "NA") return roles.targets.front();
    targets_(size_, 0) = class_codes_.emplace(name, static_cast<double>(class_codes_.size())).first->second;
  }
  for (Index j = 0; j < features && has_levels && !missing; ++j) {
    if (!roles.is_categorical[j]) continue;
    const std::string level = table.text(roles.features[j]);
    cells_(size_, j) = is_gap(j, level) ? std::nan("") : level_code(table, roles.features[j], j, level);
  }
  return missing;
}

std::optional<Index> Batch::read_dependence(const Table& table, const Roles& roles) {
  if (roles.groups) {
    const std::string name(trimmed(table.text(*roles.groups)));
    if (name.empty() || name == "NA") return roles.groups;
    groups_(size_) = group_id(name);
  }
  if (!roles.time) return std::nullopt;
  times_(size_) = table.heading().text_examples[*roles.time].empty()
                      ? table.number(*roles.time)
                      : read_date(table, *roles.time, {"UTC", 0}, policy_.date_format);
  return std::isnan(times_(size_)) ? roles.time : std::nullopt;
}

Dependence Batch::dependence(bool has_groups, bool has_time) const {
  Dependence known;
  if (has_groups) known.groups = groups_.head(size_);
  if (has_time) known.time = times_.head(size_);
  return known;
}

void Batch::check_targets(const Table& table, const Roles& roles) const {
  const auto refuse = [&](Index column, double value, const std::string& fault) {
    if (!fault.empty()) {
      throw DataError(fmt::format("{}: the value is {}, and {}", table.place(column), value, fault));
    }
  };
  const double exposure = roles.exposure ? exposure_(size_) : 1;
  if (roles.exposure) refuse(*roles.exposure, exposure, detail::exposure_fault(exposure));
  if (policy_.has_classes || (roles.weights && weights_(size_) == 0)) return;
  for (Index j = 0; j < std::ssize(roles.targets); ++j) {
    refuse(roles.targets[j], targets_(size_, j),
           detail::target_fault(policy_.response, targets_(size_, j), exposure));
  }
}

double Batch::level_code(const Table& table, Index column, Index feature, const std::string& level) {
  auto& codes = codes_[feature];
  if (const auto known = codes.find(level); known != codes.end()) return known->second;
  if (!levels_are_fixed_) {
    if (codes.size() < kMaxLevels) {
      return codes.emplace(level, static_cast<double>(codes.size())).first->second;
    }
    throw DataError(fmt::format("{}: more than the limit of {} levels; pass the column to --id or --ignore",
                                table.place(column), kMaxLevels));
  }
  // A model of version 1.0 has no space around a level, quoted or not; and 10 may be written 10.0.
  for (const std::string& spelling : {std::string(trimmed(level)), without_zero_fraction(level),
                                      parse_number(level) ? level + ".0" : level}) {
    if (const auto known = codes.find(spelling); known != codes.end()) return known->second;
  }
  if (!pools_new_levels_) {
    throw DataError(
        fmt::format("{}: the level {} did not occur in training; `gramian info` lists those that did",
                    table.place(column), shown(level)));
  }
  if (new_levels_.first++ == 0) {
    new_levels_.second = fmt::format("{} in {}", shown(level), table.place(column));
  }
  return static_cast<double>(codes.size());
}

void Batch::label(const Table& table, const Roles& roles, bool kept) {
  labels_.kept.push_back(kept);
  if (roles.id.empty() && !policy_.line_numbers) return;
  std::string& prefix = labels_.prefixes.emplace_back();
  if (policy_.line_numbers) prefix = fmt::format("{},", table.line());
  for (const Index column : roles.id) prefix += csv_text(table.text(column)) + ",";
}

void Batch::clear() {
  size_ = 0;
  labels_ = {};
}

bool Batch::ends_in_totals(Index first_row, const Roles& roles) const {
  if (size_ - first_row < 4) return false;
  Index columns = 0;
  Index totals = 0;
  const auto examine = [&](const RowMatrix& values, const std::vector<bool>& has_codes) {
    const auto above = values.middleRows(first_row, size_ - 1 - first_row);
    Vector sums = Vector::Zero(values.cols());
    for (Index i = 0; i < above.rows(); ++i) sums += above.row(i);  // in one pass through the memory
    for (Index j = 0; j < values.cols(); ++j) {
      if (has_codes[j]) continue;
      const double last = values(size_ - 1, j);
      ++columns;
      if (std::abs(sums(j) - last) < 1e-4 * std::abs(last) && (above.col(j).array() != 0).count() > 2) {
        ++totals;
      }
    }
  };
  examine(cells_, roles.is_categorical);
  if (targets_.cols() > 0) examine(targets_, std::vector<bool>(targets_.cols(), policy_.has_classes));
  return totals > 0 && 2 * totals >= columns;
}

std::vector<std::string> Batch::levels(Index feature) const {
  std::vector<std::string> seen;
  for (const auto& [level, code] : codes_[feature]) seen.push_back(level);
  return seen;
}

RowMatrix Batch::take_features(const Schema& schema) {
  RowMatrix cells = take_cells(schema);
  if (schema.is_plain()) return cells;
  return schema.expand(cells);
}

RowMatrix Batch::take_cells(const Schema& schema) {
  RowMatrix cells = std::move(cells_);
  cells_.resize(0, std::ssize(codes_));
  cells.conservativeResize(size_, std::ssize(codes_));
  if (levels_are_fixed_) return cells;
  for (const Index j : schema.categorical()) {
    const auto& levels = schema.columns[j].levels;
    std::vector<double> positions(codes_[j].size());
    for (const auto& [level, code] : codes_[j]) {
      positions[static_cast<std::size_t>(code)] =
          static_cast<double>(std::ranges::lower_bound(levels, level) - levels.begin());
    }
    for (double& cell : cells.col(j)) {
      if (!std::isnan(cell)) cell = positions[static_cast<std::size_t>(cell)];
    }
  }
  return cells;
}

}  // namespace gramian::cli
