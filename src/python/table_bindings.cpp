// A table's schema, and the rules for its text, names and levels.
#include <fmt/format.h>

#include "python/bindings.hpp"
#include "table/cell_reader.hpp"
#include "table/dates.hpp"
#include "table/names.hpp"
#include "table/survey.hpp"

namespace gramian::python {
namespace {

using Column = Schema::Column;
using Texts = std::vector<std::string>;

// `first_row` finds a text in its table, for the message.
Vector read_texts(const Column& column, const Texts& texts, const std::function<Index(Index)>& first_row,
                  const Schema& schema) {
  const tabular::GapCodes gaps(schema.gap_codes);
  const bool has_mark = schema.thousands && column.levels.empty() && !column.clock;
  tabular::CellReader reader(column);
  Vector values(std::ssize(texts));
  for (Index k = 0; k < values.size(); ++k) {
    try {
      if (has_mark &&
          tabular::may_be_thousands(tabular::without_unit(tabular::trimmed(texts[k])), *schema.thousands)) {
        throw DataError(fmt::format(
            "{} is ambiguous, since the model was fitted with --thousands {}; turn the column into numbers",
            tabular::shown(texts[k]), *schema.thousands));
      }
      values(k) = gaps.has(tabular::trimmed(texts[k]), {}) ? std::nan("") : reader(texts[k]);
    } catch (const DataError& error) {
      throw DataError(
          fmt::format("row {}, column {}: {}", first_row(k) + 1, tabular::shown(column.name), error.what()));
    }
  }
  return values;
}

void bind_schema(nb::module_& m) {
  nb::class_<Clock>(m, "Clock")
      .def(nb::init<>())
      .def(nb::init<std::string, std::optional<double>>())
      .def_ro("zone", &Clock::zone)
      .def_ro("utc_offset", &Clock::utc_offset);
  nb::class_<Column>(m, "Column")
      .def(nb::init<std::string>())
      .def_ro("name", &Column::name)
      .def_rw("levels", &Column::levels)
      .def_ro("bare_limit", &Column::bare_limit)
      .def_rw("clock", &Column::clock)
      .def_rw("left_out", &Column::left_out)
      .def("holds_times_of_day", tabular::holds_times_of_day)
      .def("check_as_time", tabular::check_as_time)
      .def("read", read_texts);
  nb::class_<Schema>(m, "Schema")
      .def(nb::init<std::vector<Column>>())
      .def_prop_ro(
          "columns", [](const Schema& schema) { return schema.columns; }, nb::rv_policy::move)
      .def_ro("gap_codes", &Schema::gap_codes)
      .def("gap_numbers", [](const Schema& schema) { return tabular::GapCodes(schema.gap_codes).numbers(); })
      .def_ro("targets", &Schema::targets)
      .def_rw("headerless_width", &Schema::headerless_width)
      .def_ro("has_codes", &Schema::has_codes)
      .def("with_targets",
           [](Schema schema, Texts targets) {
             schema.targets = std::move(targets);
             return schema;
           })
      .def("is_plain", &Schema::is_plain)
      .def("takes_any_numbers",
           [](const Schema& schema) {
             return schema.is_plain() && schema.gap_codes.empty() &&
                    std::ranges::none_of(schema.columns,
                                         [](const Column& each) { return each.bare_limit.has_value(); });
           })
      .def("n_columns", [](const Schema& schema) { return schema.columns.size(); })
      .def("pools_new_levels", &Schema::pools_new_levels)
      .def("feature_names", &Schema::feature_names)
      .def("expand", &Schema::expand, WithoutGil())
      .def("cells_of", &Schema::cells_of)
      .def("width", &Schema::width)
      .def("places_in",
           [](const Schema& schema, const Texts& names, const std::string& source) {
             return tabular::NameFinder(names, source).places_of(schema.columns, "the model");
           })
      .def(
          "complete",
          [](Schema& schema, const AnyRows& cells, const tabular::TableUse& use, const Resources& resources) {
            tabular::complete_schema(schema, cells, use, resources.cluster.get());
          },
          WithoutGil())
      .def("added_to", [](const Schema& schema, std::string_view json) {
        Report report = Report::from_json(json);
        tabular::describe_columns(schema, report);
        return report.to_json();
      });
}

}  // namespace

void bind_tables(nb::module_& m) {
  using namespace tabular;
  nb::class_<TableUse>(m, "TableUse").def(nb::init<bool, bool>());
  bind_schema(m);
  m.attr("IS_ID") = kIsId;
  m.def("are_ids", nb::overload_cast<Index, Index>(are_ids));
  m.def("are_whole_ids",
        [](const Vector& numbers, std::string_view name) { return are_ids(numbers, as_id_name(name)); });
  m.def("saved_indices", saved_indices);
  m.def("is_named_like_id", [](std::string_view name) { return as_id_name(name) != IdName::no; });
  m.def("column_of_numbers", column_of_numbers);
  m.def("is_on_clock", is_on_clock);
  m.def("spelling_of", spelling_of);
  m.def("column_of_text", column_of_text);
  m.def("column_of_dates", column_of_dates);
  m.def("distinct_levels", distinct_levels);
  m.def("doubts_about", doubts_about);
  m.def("group_id", group_of);
}

}  // namespace gramian::python
