// What a fit chose and why, and what the user should know about its result.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace gramian {

struct Warning {
  enum class Kind {
    convergence,  ///< `tol` or `solver_tol` was not met
    data,         ///< the data make the result doubtful, as when a few rows dominate it
  };
  Kind kind;
  std::string message;
};

/// Named values in the order of the pipeline. Options appear under their own names, with the value used.
class Report {
 public:
  using Value = std::variant<bool, std::int64_t, double, std::string, std::vector<double>>;
  using Entry = std::pair<std::string, Value>;

  /// Adds an entry, or replaces the one of that name.
  void set(std::string_view name, Value value);
  /// Adds a sentence that explains a choice.
  void note(std::string sentence);
  /// Adds what was done with a column of the table.
  void describe_column(std::string name, std::string treatment);
  void warn(Warning::Kind kind, std::string message);

  [[nodiscard]] bool contains(std::string_view name) const;
  /// The next three throw OptionError if there is no such entry.
  [[nodiscard]] const Value& at(std::string_view name) const;
  [[nodiscard]] double number(std::string_view name) const;
  [[nodiscard]] const std::string& text(std::string_view name) const;

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] const std::vector<std::pair<std::string, std::string>>& columns() const { return columns_; }
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  [[nodiscard]] const std::vector<Warning>& warnings() const { return warnings_; }

  /// One JSON object: the entries, any "columns", then "notes" and "warnings" (each with "kind" and
  /// "message").
  [[nodiscard]] std::string to_json() const;
  [[nodiscard]] static Report from_json(std::string_view json);

 private:
  std::vector<Entry> entries_;
  std::vector<std::pair<std::string, std::string>> columns_;
  std::vector<std::string> notes_;
  std::vector<Warning> warnings_;
};

/// Prints a summary for people, one entry a line.
std::ostream& operator<<(std::ostream& out, const Report& report);

}  // namespace gramian
