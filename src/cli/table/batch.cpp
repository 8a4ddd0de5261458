#include "cli/table/batch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/table/records.hpp"
#include "core/context.hpp"
#include "gramian/error.hpp"
#include "table/cells.hpp"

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
                     std::ranges::count(roles.features, column) > 0 && column != roles.time_as_feature
                         ? ", or use a model that imputes"
                         : "");
}

}  // namespace

Schema::Column as_instants(Schema::Column time) {
  check_as_time(time);
  if (time.clock) time.clock = {"UTC", 0};
  return time;
}

Batch::Batch(const Schema& schema, const RowPolicy& policy)
    : Batch(FirstLook{schema, std::vector(schema.columns.size(), Reading::known)}, policy) {
  is_training_ = false;
}

Batch::Batch(const FirstLook& look, const RowPolicy& policy)
    : policy_(policy),
      pools_new_levels_(look.schema.pools_new_levels()),
      classes_({}, Reading::category, policy.use),
      cells_(0, std::ssize(look.schema.columns)),
      targets_(0, std::ssize(look.schema.targets)) {
  for (std::size_t j = 0; j < look.readings.size(); ++j) {
    readers_.emplace_back(look.schema.columns[j], look.readings[j], policy.use);
  }
}

Index Batch::read(Table& table, const Roles& roles, bool with_features, Index limit) {
  const bool is_sparse = table.heading().is_sparse;
  with_features = with_features && !is_sparse;
  if (!std::exchange(has_surveyed_, true)) survey_other_roles(table.heading(), roles);
  bool is_plain = with_features;
  Index count = 0;
  while (count < limit && table.next()) {
    ++count;
    grow(1, with_features);
    const std::optional<Index> missing = read_row(table, roles, with_features);
    if (missing && !policy_.drop_missing) throw DataError(missing_message(table, roles, *missing));
    label(table, roles, !missing);
    if (!missing) ++size_;
    if (!missing && is_sparse) sparse_.add(table);
    is_plain = is_plain && takes_numbers_alone(roles);
    if (with_features && !is_plain && std::exchange(has_passed_readers_, false)) update_readers();
    if (!is_plain) continue;
    const auto known = table.take_known_rows(limit - count);
    append_known(known, roles);
    count += known.rows();
  }
  return count;
}

void Batch::survey_other_roles(const Heading& heading, const Roles& roles) {
  const auto first_cells = [&](Index column) {
    return heading.first_cells.empty() ? TextCounts() : heading.first_cells[column];
  };
  const auto reader_of = [&](Index column) {
    return FeatureReader(column_of_numbers("", first_cells(column)), Reading::known, policy_.use);
  };
  for (const Index column : roles.targets) target_readers_.push_back(reader_of(column));
  if (roles.exposure) exposure_reader_ = reader_of(*roles.exposure);
  if (roles.weights) weight_reader_ = reader_of(*roles.weights);
  if (!roles.time) return;
  first_times_ = first_cells(*roles.time);
  const TableUse use{.takes_dates = true, .date_format = policy_.use.date_format};
  const std::string& name = heading.names[*roles.time];
  const auto shown_first = column_of_figures(name, first_times_, use);
  time_.emplace(as_instants(shown_first.value_or(column_of_dates(name, {}, use))),
                !shown_first && is_training_ ? Reading::text : Reading::known, use);
}

bool Batch::takes_numbers_alone(const Roles& roles) const {
  return std::ranges::all_of(readers_, &FeatureReader::takes_any_bare_number) &&
         std::ranges::all_of(target_readers_, &FeatureReader::takes_any_bare_number) && roles.id.empty() &&
         !roles.weights && !roles.exposure && !roles.groups && !roles.time && !policy_.line_numbers &&
         !policy_.has_classes && !has_log_link(policy_.response.loss);
}

void Batch::append_known(const Eigen::Map<const RowMatrix>& rows, const Roles& roles) {
  if (rows.rows() == 0) return;
  has_passed_readers_ = true;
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

void Batch::update_readers() {
  for (Index j = 0; j < cells_.cols(); ++j) readers_[j].pass_over(cells_.col(j).head(size_));
  for (Index j = 0; j < std::ssize(target_readers_); ++j) {
    target_readers_[j].pass_over(targets_.col(j).head(size_));
  }
}

// These resizes are reallocs, which move large blocks without copying and leave new pages untouched.
void Batch::grow(Index rows, bool with_features) {
  const Index capacity = size_ + size_ / 2 + rows + 15;
  if (with_features && cells_.rows() < size_ + rows) cells_.conservativeResize(capacity, cells_.cols());
  if (weights_.size() >= size_ + rows) return;
  targets_.conservativeResize(capacity, targets_.cols());
  for (Vector* each : {&weights_, &exposure_, &groups_, &times_}) each->conservativeResize(capacity);
}

std::optional<Index> Batch::read_row(const Table& table, const Roles& roles, bool with_features) {
  std::optional<Index> missing;
  const auto noting = [&](Index column, double value) {
    if (std::isnan(value) && !missing) missing = column;
    return value;
  };
  const auto read = [&](FeatureReader& reader, Index column) {
    return noting(column, reader.read(table, column));
  };
  const Index features = with_features ? std::ssize(roles.features) : 0;
  for (Index j = 0; j < features; ++j) {
    cells_(size_, j) = read(readers_[j], roles.features[j]);
    if (policy_.keeps_gaps && missing != roles.time_as_feature) missing.reset();
  }
  for (Index j = 0; const Index column : roles.targets) {
    targets_(size_, j) = read(policy_.has_classes ? classes_ : target_readers_[j], column);
    ++j;
  }
  if (roles.exposure) exposure_(size_) = read(exposure_reader_.value(), *roles.exposure);
  if (roles.weights && (weights_(size_) = read(weight_reader_.value(), *roles.weights)) < 0) {
    throw DataError(fmt::format("{}: a weight cannot be negative", table.place(*roles.weights)));
  }
  if (!missing) missing = read_dependence(table, roles);
  if (!missing) check_targets(table, roles);
  for (Index j = 0; j < features && !missing; ++j) {
    if (readers_[j].is_new_level(cells_(size_, j))) meet_new_level(table, roles.features[j]);
  }
  return missing;
}

std::optional<Index> Batch::read_dependence(const Table& table, const Roles& roles) {
  if (roles.groups) {
    const std::string name(trimmed(table.text(*roles.groups)));
    if (table.is_gap_among_levels(name)) return roles.groups;
    groups_(size_) = group_of(name);
  }
  if (!roles.time) return std::nullopt;
  times_(size_) = time_.value().read(table, *roles.time);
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

void Batch::meet_new_level(const Table& table, Index column) {
  const std::string level = table.text(column);
  if (!pools_new_levels_) {
    throw DataError(
        fmt::format("{}: the level {} did not occur in training; `gramian info` lists those that did",
                    table.place(column), shown(level)));
  }
  if (new_levels_.first++ == 0) {
    new_levels_.second = fmt::format("{} in {}", shown(level), table.place(column));
  }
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

SummaryRows Batch::summary_rows(Index first_row) const {
  SummaryFinder finder(size_ - first_row);
  std::vector<bool> are_numbers;
  for (const FeatureReader& reader : readers_) are_numbers.push_back(reader.reads_numbers());
  finder.add_columns(cells_.middleRows(first_row, size_ - first_row), are_numbers);
  finder.add_columns(targets_.middleRows(first_row, size_ - first_row),
                     std::vector<bool>(targets_.cols(), !policy_.has_classes));
  return finder.found();
}

void Batch::leave_out_last(Index rows) {
  size_ -= rows;
  for (auto kept = labels_.kept.rbegin(); rows > 0; *kept++ = false) rows -= *kept ? 1 : 0;
}

RowMatrix Batch::take_features(const Schema& schema) {
  RowMatrix cells = take_cells();
  if (schema.is_plain()) return cells;
  return schema.expand(cells);
}

RowMatrix Batch::take_cells() {
  RowMatrix cells = std::exchange(cells_, RowMatrix(0, std::ssize(readers_)));
  cells.conservativeResize(size_, Eigen::NoChange);
  return cells;
}

}  // namespace gramian::cli
