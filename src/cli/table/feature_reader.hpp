// Reads one column's cells. In training, text is collected first, and settled once all of it is known.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/table/table.hpp"
#include "table/cell_reader.hpp"
#include "table/survey.hpp"

namespace gramian::cli {

inline constexpr Index kMaxLevels = 10'000;

[[noreturn]] void refuse_levels(const std::string& where);

enum class Reading {
  known,     // as its schema says
  blank,     // its first rows were empty, so its first value tells numbers from text
  text,      // levels, an id, or dates whose form a later row may show
  category,  // levels, whatever they are
};

class FeatureReader {
 public:
  FeatureReader(const Schema::Column& column, Reading reading, const TableUse& use)
      : cells_(column, use.date_format), reading_(reading), use_(use) {}

  // NaN for a gap. Collected text gets a number, which recode() replaces.
  [[nodiscard]] double read(const Table& table, Index column);

  [[nodiscard]] const Schema::Column& column() const { return cells_.column(); }
  [[nodiscard]] Reading reading() const { return reading_; }
  [[nodiscard]] bool reads_numbers() const;
  [[nodiscard]] const PerCents& per_cents() const { return cells_.per_cents(); }
  [[nodiscard]] bool takes_any_bare_number() const { return reads_numbers() && !cells_.has_met_per_cents(); }
  // Tells it of numbers that were taken without it, so that a later per cent is checked against them.
  void pass_over(const Eigen::Ref<const Vector, 0, Eigen::InnerStride<>>& numbers);
  // Whether it has just read a level that its schema lacks.
  [[nodiscard]] bool is_new_level(double cell) const;

  // Of the texts that were collected, as far as these cells hold them.
  [[nodiscard]] TextCounts counts_in(const Eigen::Ref<const Vector, 0, Eigen::InnerStride<>>& cells) const;
  // Past the limit on levels, texts are only hashed, so that an id costs no memory. These are the cells'
  // hashes.
  [[nodiscard]] bool has_overflowed() const { return std::ssize(texts_) > kMaxLevels && !holds_dates_; }
  [[nodiscard]] std::vector<double> hashes_in(
      const Eigen::Ref<const Vector, 0, Eigen::InnerStride<>>& cells) const;
  // Throws DataError, with its place, for a text that the settled column cannot take.
  void recode(Eigen::Ref<Vector, 0, Eigen::InnerStride<>> cells, const Schema::Column& settled) const;

 private:
  struct Text {
    std::string cell;
    std::string first_place;
    Index count = 0;
  };

  double collect(const Table& table, Index column, std::string cell);
  void pass_limit(const Table& table, Index column);

  CellReader cells_;
  Reading reading_;
  TableUse use_;
  bool holds_dates_ = false;  // as was found at the limit
  std::map<std::string, Index> numbers_;
  std::vector<Text> texts_;  // by those numbers
};

}  // namespace gramian::cli
