// Reads typed values out of Settings, and remembers which names were asked for.
#pragma once

#include <optional>
#include <set>

#include "gramian/settings.hpp"

namespace gramian::detail {

class SettingsReader {
 public:
  explicit SettingsReader(const Settings& settings) : settings_(settings) {}

  // Each gives nothing for a name that is absent, or that says "auto" or "none" where a number could stand.
  [[nodiscard]] const Setting* find(std::string_view name);
  template <class Number = double>  // or int, or Index
  [[nodiscard]] std::optional<Number> number(std::string_view name);
  [[nodiscard]] std::optional<std::vector<double>> list(std::string_view name);
  [[nodiscard]] std::optional<std::size_t> bytes(std::string_view name);
  [[nodiscard]] std::optional<bool> flag(std::string_view name);
  // In lower case, with "-" for "_".
  [[nodiscard]] std::optional<std::string> word(std::string_view name);

  // Throws for the first name that nobody asked for. `task` is "PCA", say.
  void refuse_unread(std::string_view task) const;
  [[noreturn]] void refuse(std::string_view name, std::string_view rule) const;

 private:
  const Settings& settings_;
  std::set<std::string, std::less<>> read_;
};

[[nodiscard]] std::vector<std::string> split_trimmed(std::string_view text, char separator);

}  // namespace gramian::detail
