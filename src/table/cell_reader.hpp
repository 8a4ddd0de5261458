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

  [[nodiscard]] const Schema::Column& column() const { return column_; }

 private:
  [[nodiscard]] double number(std::string_view cell);
  [[nodiscard]] double date(std::string_view cell) const;

  Schema::Column column_;
  std::string date_format_;
  LevelFinder levels_;
  OneUnit unit_;
};

}  // namespace gramian::tabular
