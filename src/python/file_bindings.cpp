// The model file.
#include "models/states.hpp"
#include "python/bindings.hpp"

namespace gramian::python {
namespace {

using AnyModel = decltype(StoredModel::model);
using Kernels = std::vector<CustomKernel>;

}  // namespace

void bind_model_file(nb::module_& m) {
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
