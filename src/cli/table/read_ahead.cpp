#include "cli/table/read_ahead.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <span>

#include "core/context.hpp"

namespace gramian::cli {
namespace {

constexpr Index kCellsAhead = Index{1} << 18;
constexpr Index kCellsInTask = 4096;

bool parse_line(std::string_view line, char delimiter, std::span<double> numbers) {
  const char* const end = line.data() + line.size();
  const char* cell = line.data();
  bool has_number = false;
  for (double& number : numbers) {
    const auto [stop, error] = std::from_chars(cell, end, number);
    const char* const after = stop == end || *stop == delimiter ? stop : std::find(stop, end, delimiter);
    if (error == std::errc{} && stop == after && std::isfinite(number)) {
      has_number = true;
    } else {
      number = std::numeric_limits<double>::quiet_NaN();
    }
    if (after == end) return has_number && &number == &numbers.back();
    cell = after + 1;
  }
  return false;
}

}  // namespace

bool ReadAhead::next() {
  if (++row_ < std::ssize(texts_)) return true;
  row_ = 0;
  first_line_ = lines_.number() + 1;
  lines_.take_plain(texts_, kCellsAhead / width_ + 1);
  if (texts_.empty()) return false;
  numbers_.resize(std::max<std::size_t>(numbers_.size(), texts_.size() * width_));
  is_regular_.resize(texts_.size());
  detail::parallel_ranges(std::ssize(texts_), kCellsInTask / width_ + 1, [&](detail::Range range) {
    for (Index i = range.begin; i < range.begin + range.size; ++i) {
      is_regular_[i] =
          parse_line(texts_[i], delimiter_, std::span(numbers_).subspan(i * width_, width_)) ? 1 : 0;
    }
  });
  return true;
}

}  // namespace gramian::cli
