// From the text of a cell to the number that stands for it in a schema's column.
#pragma once

#include "gramian/model_file.hpp"
#include "table/cells.hpp"
#include "table/levels.hpp"

namespace gramian::tabular {

// Of a category's cells in a file.
[[nodiscard]] bool is_missing_level(std::string_view cell);

class CellReader {
 public:
  // A `date_format` is tried before the column's own.
  explicit CellReader(Schema::Column column, std::string date_format = "");

  // A number, seconds, or a level's position: the number of levels, for a new one. NaN for a gap. Throws
  // DataError, to which the caller adds the place.
  [[nodiscard]] double operator()(std::string_view cell);

  // A number that was written with this currency or per cent sign, or none. Throws DataError for a second
  // currency, for a bare 25 where the column has per cent signs, and for 25% where it had a bare 25.
  double admit(double number, std::string_view sign);

  [[nodiscard]] const PerCents& per_cents() const { return per_cents_; }  // that it has met
  [[nodiscard]] bool has_met_per_cents() const { return column_.bare_limit || per_cents_.count > 0; }

  [[nodiscard]] const Schema::Column& column() const { return column_; }

 private:
  [[nodiscard]] double number(std::string_view cell);
  [[nodiscard]] double time_of_day(std::string_view cell);
  [[nodiscard]] double date(std::string_view cell) const;

  Schema::Column column_;
  std::string date_format_;
  LevelFinder levels_;
  PerCents per_cents_;
  double largest_bare_ = 0;
  std::string first_time_;
  std::string sign_;  // the column's, or else the first that it meets
};

}  // namespace gramian::tabular
