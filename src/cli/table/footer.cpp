#include "cli/table/footer.hpp"

#include <algorithm>

#include "table/cells.hpp"

namespace gramian::cli {
namespace {

// "Source: ...", "# ..." or "(40 rows)". A time or a run has a digit before its colon, and a ticker no space
// after.
bool is_labelled(std::string_view field) {
  const std::size_t colon = field.find(':');
  return field.starts_with("# ") || field == "#" || (field.starts_with('(') && field.ends_with(" rows)")) ||
         (colon != std::string_view::npos && colon > 2 &&
          (colon + 1 == field.size() || field[colon + 1] == ' ') &&
          field.find_first_of("0123456789") > colon);
}

bool names_source(std::string_view field) {
  const std::string lower = folded(field);
  return lower.starts_with("source") || lower.starts_with("note");
}

}  // namespace

bool RowShape::fits(Fields fields) const {
  return fields.size() >= least_width &&
         std::ranges::all_of(fields.subspan(std::min(width, fields.size())), &std::string_view::empty);
}

bool ends_table(Fields fields, const RowShape& shape, bool follows_gap) {
  if (!shape.fits(fields) && is_rule(fields)) return true;
  const auto [numbers, words] = tally_of(fields, shape.numeric_columns);
  if (shape.numeric_columns.empty() || (shape.fits(fields) && numbers > words)) return false;
  const bool starts_numeric = shape.numeric_columns.front() == 0;
  // Under a column of names, any text may be one more name.
  if (is_labelled(fields[0])) {
    return starts_numeric || !shape.fits(fields) ||
           (numbers == 0 && (follows_gap || names_source(fields[0])));
  }
  if (numbers > 0 || !std::ranges::any_of(fields, is_word)) return false;
  if (follows_gap) return words > 0 || !shape.fits(fields);
  const bool is_sentence = fields[0].find(' ') != std::string_view::npos && !looks_like_time(fields[0]);
  return is_sentence && starts_numeric && shape.width > 1 && (words == 1 || !shape.fits(fields));
}

bool Footer::add(Fields fields, const RowShape& shape) {
  ++size;
  Tally all;
  for (const std::string_view field : fields) all.add(field);
  if (all.numbers == 0) {
    has_header =
        has_header || (follows_gap && all.words >= std::min<std::size_t>(2, shape.numeric_columns.size()) &&
                       (fields.size() > 1 || shape.width == 1));
    return true;
  }
  has_numbers = has_numbers || (all.numbers >= all.words && !is_labelled(fields[0]));
  const auto [numbers, words] = tally_of(fields, shape.numeric_columns);
  return has_header || !shape.fits(fields) || numbers <= words;
}

}  // namespace gramian::cli
