#include "cli/table/preview.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "cli/table/footer.hpp"
#include "cli/table/records.hpp"
#include "gramian/error.hpp"
#include "table/cells.hpp"

namespace gramian::cli {
namespace {

// A very wide table is judged on fewer rows.
constexpr std::size_t kLeastPreviewRecords = 5;
constexpr std::size_t kPreviewBytes = std::size_t{1} << 20;

// A header and a few rows, then an empty line and text. What follows must not sway the layout.
bool is_past_table(const Preview& preview, const Preview::Record& next) {
  constexpr std::size_t kFewestRows = 2;
  const auto& records = preview.records;
  const auto numbers_in = [](const Preview::Record& record) {
    return std::ranges::count_if(record.fields, looks_numeric);
  };
  if (preview.delimiter == ' ' || records.size() <= kFewestRows || next.line == preview.next_line) {
    return false;
  }
  const std::size_t size = records.back().fields.size();
  auto header = records.rbegin();
  while (header != records.rend() && header->fields.size() == size &&
         numbers_in(*header) > (size == 2 ? 1 : 0)) {
    ++header;
  }
  return numbers_in(next) == 0 && header != records.rend() &&
         header - records.rbegin() >= std::ptrdiff_t{kFewestRows} && header->fields.size() == size &&
         header->filled_size() == size && size > 1;
}

Preview::Record record_of(const Records& records, const GapCodes& gap_codes) {
  Preview::Record record{records.line(), {}, records.has_quotes()};
  for (const std::string_view field : records.fields()) {
    record.fields.emplace_back(
        gap_codes.has(trimmed(field), {}) && !looks_numeric(trimmed(field)) ? "NA" : trimmed(field));
  }
  return record;
}

Preview split_start(Lines& lines, std::int64_t skip, char delimiter, const GapCodes& gap_codes) {
  lines.rewind(skip);
  Preview preview;
  preview.delimiter = delimiter;
  preview.next_line = skip + 1;
  const std::size_t byte_limit = lines.kept_bytes() + kPreviewBytes;
  Records records(lines, delimiter);
  try {
    while (preview.records.size() <
           (lines.kept_bytes() < byte_limit ? std::size_t{kSurveyedRows} : kLeastPreviewRecords)) {
      preview.is_whole = !records.next();
      if (preview.is_whole) break;
      Preview::Record record = record_of(records, gap_codes);
      if (is_past_table(preview, record)) break;
      if (!is_rule(record.fields)) preview.records.push_back(std::move(record));
      preview.next_line = lines.number() + 1;
    }
  } catch (const DataError& error) {
    preview.fault = error.what();  // which may only mean that this is the wrong delimiter
  }
  // Of sizes that are equally common, the first one above 1 wins: it is the header's, not a title's.
  std::map<std::size_t, int> counts;
  for (const auto& record : preview.records) counts[record.fields.size()] += record.filled_size() > 0 ? 1 : 0;
  int most = 0;
  for (const auto& record : preview.records) {
    const int count = counts[record.fields.size()];
    if (count < most || (count == most && preview.usual_size > 1)) continue;
    most = count;
    preview.usual_size = record.fields.size();
  }
  if (preview.usual_size > 1) {
    std::erase_if(preview.records, [](const Preview::Record& record) { return record.filled_size() == 0; });
  }
  return preview;
}

// A wrong delimiter leaves the right one inside the fields.
bool is_badly_split(std::string_view field) {
  if (looks_numeric(field)) return false;
  return field.find_first_of(",;|\t") != std::string_view::npos ||
         (field.find(' ') != std::string_view::npos &&
          field.find_first_not_of("0123456789.+-eE ") == std::string_view::npos);
}

// The share of records that agree in size, less the share of their fields that look badly split.
double plausibility(const Preview& preview) {
  // A fault in the very first record, such as too many columns, says more than one long field does.
  if (preview.records.empty()) return preview.fault.empty() ? -3 : -0.5;
  if (preview.usual_size == 1) return preview.fault.empty() ? -1 : -2;
  double agreeing = 0;
  double bad = 0;
  for (const auto& record : preview.records) {
    if (record.fields.size() != preview.usual_size) continue;
    ++agreeing;
    if (!record.has_quotes) {
      bad += static_cast<double>(std::ranges::count_if(record.fields, is_badly_split));
    }
  }
  const auto tried = static_cast<double>(preview.records.size() + (preview.fault.empty() ? 0 : 1));
  // A title or a name with spaces in it is not a table.
  if (preview.delimiter == ' ' && agreeing == 1 && tried > 1) return -2;
  return agreeing / tried - bad / (agreeing * static_cast<double>(preview.usual_size));
}

}  // namespace

std::size_t Preview::Record::filled_size() const {
  std::size_t size = fields.size();
  while (size > 0 && fields[size - 1].empty()) --size;
  return size;
}

Preview preview_of(Lines& lines, const TableFormat& format) {
  std::int64_t skip = format.skip;
  std::string candidates = format.decimal == ',' ? "\t; ,|" : "\t;, |";
  lines.rewind(skip);
  if (std::string_view line; lines.next(line) && line.size() == 5 && line.starts_with("sep=")) {
    candidates = line.substr(4);  // Excel's way to state the delimiter
    ++skip;
  }
  if (format.delimiter) candidates = std::string(1, *format.delimiter);

  Preview best;
  double best_score = -std::numeric_limits<double>::infinity();
  for (const char delimiter : candidates) {
    Preview preview = split_start(lines, skip, delimiter, GapCodes(format.gap_codes));
    // Decimal commas can be delimiters too only if the numbers are quoted.
    const bool splits_numbers = delimiter == ',' && format.decimal == ',' &&
                                std::ranges::none_of(preview.records, &Preview::Record::has_quotes);
    const double score = splits_numbers ? -4 : plausibility(preview);
    // Spaces split whatever tabs do, and a title too.
    const bool repeats_tabs = delimiter == ' ' && best.delimiter == '\t' &&
                              best.usual_size == preview.usual_size && best.usual_size > 1;
    if (score <= best_score || repeats_tabs) continue;
    best_score = score;
    best = std::move(preview);
  }
  return best;
}

}  // namespace gramian::cli
