#include "gramian/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <ostream>

#include "gramian/error.hpp"

namespace gramian {
namespace {

using Json = nlohmann::ordered_json;

std::string summary_of(const Report::Value& value) {
  if (const auto* list = std::get_if<std::vector<double>>(&value)) {
    const auto shown = std::min<std::ptrdiff_t>(std::ssize(*list), 8);
    return fmt::format("{:.6g}{}", fmt::join(list->begin(), list->begin() + shown, ", "),
                       shown < std::ssize(*list) ? ", ..." : "");
  }
  if (const auto* number = std::get_if<double>(&value)) return fmt::format("{:.6g}", *number);
  if (const auto* count = std::get_if<std::int64_t>(&value)) return std::to_string(*count);
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  return std::get<std::string>(value);
}

// JSON has no NaN or infinity, and writes null for them.
double number_from(const Json& json) { return json.is_null() ? std::nan("") : json.get<double>(); }

Report::Value value_from(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_string()) return json.get<std::string>();
  if (!json.is_array()) return number_from(json);
  std::vector<double> list(json.size());
  std::transform(json.begin(), json.end(), list.begin(), number_from);
  return list;
}

// A line for each treatment, with the first few of its columns.
void print_columns(std::ostream& out, const Report& report) {
  constexpr std::size_t kMostShown = 12;
  std::map<std::string_view, std::vector<std::string>> names;
  for (const auto& [name, treatment] : report.columns()) {
    names[treatment].push_back(Json(name).dump(-1, ' ', false, Json::error_handler_t::replace));
  }
  for (auto& [treatment, all] : names) {
    const std::size_t others = all.size() - std::min(all.size(), kMostShown);
    all.resize(all.size() - others);
    out << fmt::format("{:<20} {}{}: {}\n", "columns", fmt::join(all, ", "),
                       others > 0 ? fmt::format(" and {} more", others) : "", treatment);
  }
}

}  // namespace

void Report::set(std::string_view name, Value value) {
  const auto entry = std::ranges::find(entries_, name, &Entry::first);
  if (entry == entries_.end()) {
    entries_.emplace_back(name, std::move(value));
  } else {
    entry->second = std::move(value);
  }
}

void Report::note(std::string sentence) {
  if (std::ranges::count(notes_, sentence) == 0) notes_.push_back(std::move(sentence));
}

void Report::describe_column(std::string name, std::string treatment) {
  columns_.emplace_back(std::move(name), std::move(treatment));
}

void Report::warn(Warning::Kind kind, std::string message) {
  if (std::ranges::count(warnings_, message, &Warning::message) > 0) return;
  warnings_.push_back({kind, std::move(message)});
}

bool Report::contains(std::string_view name) const {
  return std::ranges::find(entries_, name, &Entry::first) != entries_.end();
}

const Report::Value& Report::at(std::string_view name) const {
  const auto entry = std::ranges::find(entries_, name, &Entry::first);
  if (entry == entries_.end()) throw OptionError(fmt::format("the report has no entry \"{}\"", name));
  return entry->second;
}

double Report::number(std::string_view name) const {
  const Value& value = at(name);
  if (const auto* count = std::get_if<std::int64_t>(&value)) return static_cast<double>(*count);
  if (const auto* number = std::get_if<double>(&value)) return *number;
  throw OptionError(fmt::format("the report's \"{}\" is not a number", name));
}

const std::string& Report::text(std::string_view name) const {
  if (const auto* text = std::get_if<std::string>(&at(name))) return *text;
  throw OptionError(fmt::format("the report's \"{}\" is not text", name));
}

std::string Report::to_json() const {
  Json json = Json::object();
  for (const Entry& entry : entries_) {
    json[entry.first] = std::visit([](const auto& value) { return Json(value); }, entry.second);
  }
  if (!columns_.empty()) {  // from a range, since each insertion would search all the earlier ones
    json["columns"] = Json::object_t(columns_.begin(), columns_.end());
  }
  json["notes"] = notes_;
  json["warnings"] = Json::array();
  for (const Warning& warning : warnings_) {
    json["warnings"].push_back({{"kind", warning.kind == Warning::Kind::data ? "data" : "convergence"},
                                {"message", warning.message}});
  }
  return json.dump(2);
}

Report Report::from_json(std::string_view json) {
  try {
    Report report;
    const Json object = Json::parse(json);
    report.notes_ = object.at("notes").get<std::vector<std::string>>();
    for (const Json& warning : object.at("warnings")) {
      report.warnings_.push_back(
          {warning.at("kind") == "data" ? Warning::Kind::data : Warning::Kind::convergence,
           warning.at("message").get<std::string>()});
    }
    for (const auto& item : object.items()) {
      if (item.key() == "columns" && item.value().is_object()) {
        for (const auto& column : item.value().items()) report.describe_column(column.key(), column.value());
      } else if (item.key() != "notes" && item.key() != "warnings") {
        report.entries_.emplace_back(item.key(), value_from(item.value()));
      }
    }
    return report;
  } catch (const Json::exception& error) {
    throw DataError(fmt::format("not a report: {}", error.what()));
  }
}

std::ostream& operator<<(std::ostream& out, const Report& report) {
  for (const auto& [name, value] : report.entries()) {
    out << fmt::format("{:<20} {}\n", name, summary_of(value));
  }
  print_columns(out, report);
  for (const std::string& note : report.notes()) out << "note: " << note << '\n';
  for (const Warning& warning : report.warnings()) out << "warning: " << warning.message << '\n';
  return out;
}

}  // namespace gramian
