// What a header may be beside one line of words: the values of an axis, units, or several levels.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/table/preview.hpp"

namespace gramian::cli {

// Numbers that run in order may be names, such as wavelengths or years. This counts the signs that the first
// record's are: even steps, another size, and an order, each unlike the rows below; and a label or great
// length.
[[nodiscard]] int signs_of_names(std::span<const Preview::Record> records,
                                 const std::vector<std::size_t>& numeric_columns);

// Whether its cells are names that the user or the model has given.
[[nodiscard]] bool has_known_names(const Preview::Record& record, const TableFormat& format);
// Whether the first record is blank above an index of 0, 1, 2 and so on, and has all its other cells.
[[nodiscard]] bool stands_above_index(std::span<const Preview::Record> records);

// Whether most of the cells are such as kg, m/s or [mV].
[[nodiscard]] bool are_units(const std::vector<std::string>& cells);
[[nodiscard]] bool has_repeats(const std::vector<std::string>& cells);

// The first line's names. If those repeat, each is joined to what stands below it: Close_AAPL.
[[nodiscard]] std::vector<std::string> names_from(std::span<const Preview::Record> header);

}  // namespace gramian::cli
