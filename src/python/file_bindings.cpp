// The model file, and the schema that it holds.
#include "models/states.hpp"
#include "python/bindings.hpp"

namespace gramian::python {
namespace {

using AnyModel = decltype(StoredModel::model);
using NamedLevels = std::vector<std::pair<std::string, std::vector<std::string>>>;
using Kernels = std::vector<CustomKernel>;

void bind_schema(nb::module_& m) {
  nb::class_<Clock>(m, "Clock")
      .def(nb::init<>())
      .def(nb::init<std::string, double>())
      .def_ro("zone", &Clock::zone)
      .def_ro("utc_offset", &Clock::utc_offset);
  nb::class_<Schema>(m, "Schema")
      .def("__init__",
           [](Schema* self, const NamedLevels& columns) {
             Schema schema;
             for (const auto& [name, levels] : columns) schema.columns.push_back({name, levels});
             new (self) Schema(std::move(schema));
           })
      .def_prop_ro("columns",
                   [](const Schema& schema) {
                     NamedLevels columns;
                     for (const auto& each : schema.columns) columns.emplace_back(each.name, each.levels);
                     return columns;
                   })
      .def_prop_ro("clocks",
                   [](const Schema& schema) {
                     std::map<Index, Clock> clocks;
                     for (const Index j : schema.dates()) clocks[j] = schema.columns[j].clock.value();
                     return clocks;
                   })
      .def("set_clock",
           [](Schema& schema, Index column, const Clock& clock) { schema.columns.at(column).clock = clock; })
      .def_ro("headerless_width", &Schema::headerless_width)
      .def("with_targets",
           [](Schema schema, std::vector<std::string> targets) {
             schema.targets = std::move(targets);
             return schema;
           })
      .def_rw("has_codes", &Schema::has_codes)
      .def("model_columns", &Schema::model_columns)
      .def("pools_new_levels", &Schema::pools_new_levels)
      .def(
          "count_levels",
          [](Schema& schema, const Rows& cells, const Resources& resources) {
            schema.count_levels(cells, resources.cluster.get());
          },
          WithoutGil())
      .def("feature_names", &Schema::feature_names)
      .def("expand", &Schema::expand, WithoutGil());
}

}  // namespace

void bind_model_file(nb::module_& m) {
  bind_schema(m);
  nb::class_<StoredModel>(m, "StoredModel")
      .def(nb::init<AnyModel, Schema, std::string>())
      .def_prop_ro(
          "model", [](const StoredModel& stored) { return stored.model; }, nb::rv_policy::move)
      .def_ro("schema", &StoredModel::schema)
      .def_ro("settings", &StoredModel::settings);
  m.def("without_row_weights", [](const AnyModel& any) {
    return std::visit([](const auto& model) -> AnyModel { return detail::without_row_weights(model); }, any);
  });
  m.def("save_model", save_model, WithoutGil());
  m.def(
      "load_model",
      [](const std::filesystem::path& path, const Kernels& kernels, const OwnStages& own) {
        return load_model(path, kernels, own.projection);
      },
      WithoutGil());
  m.def("model_to_bytes", [](const StoredModel& stored) {
    std::string bytes;
    {
      const nb::gil_scoped_release release;  // a spectrum may call a Python kernel from other threads
      bytes = model_to_bytes(stored);
    }
    return nb::bytes(bytes.data(), bytes.size());
  });
  m.def("model_from_bytes", [](const nb::bytes& bytes, const Kernels& kernels, const OwnStages& own) {
    return model_from_bytes({bytes.c_str(), bytes.size()}, kernels, own.projection);
  });
}

}  // namespace gramian::python
