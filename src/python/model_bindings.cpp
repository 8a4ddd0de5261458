// The four fits, their models and the model file. Arrays that a model stores are views of it.
#include <sstream>

#include "gramian/gramian.hpp"
#include "python/bindings.hpp"

namespace gramian::python {
namespace {

using AnyModel = decltype(StoredModel::model);
using Weights = std::optional<Vector>;
using NamedLevels = std::vector<std::pair<std::string, std::vector<std::string>>>;

template <class Options>
Options completed(Options options, const Weights& sample_weight, const Resources& resources) {
  options.sample_weight = sample_weight;
  options.resources = resources;
  return options;
}

template <class Model>
nb::class_<Model> model_class(nb::module_& m, const char* name) {
  return nb::class_<Model>(m, name)
      .def("n_columns", &Model::n_columns)
      .def("report_json", [](const Model& model) { return model.report().to_json(); })
      .def("summary", [](const Model& model) { return (std::ostringstream() << model.report()).str(); });
}

constexpr auto kView = nb::rv_policy::reference_internal;

void bind_features(nb::module_& m) {
  model_class<KernelFeatures>(m, "KernelFeatures")
      .def("transform", &KernelFeatures::transform, WithoutGil())
      .def("rank", &KernelFeatures::rank)
      .def("column_scale", &KernelFeatures::column_scale, kView);
  m.def(
      "fit_kernel_features",
      [](const Rows& x, const Settings& settings, const Weights& weights, const Resources& resources) {
        return fit_kernel_features(x, completed(feature_options(settings), weights, resources));
      },
      WithoutGil(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
}

void bind_gram(nb::module_& m) {
  model_class<GramEstimate>(m, "GramEstimate")
      .def("mahalanobis", &GramEstimate::mahalanobis, WithoutGil())
      .def("precision", &GramEstimate::precision, WithoutGil())
      .def("matrix", &GramEstimate::matrix, kView)
      .def("location", &GramEstimate::location, kView)
      .def("weights", &GramEstimate::weights, kView);
  m.def(
      "estimate_gram",
      [](const Rows& x, const Settings& settings, const Weights& weights, const Resources& resources) {
        return estimate_gram(x, completed(gram_options(settings), weights, resources));
      },
      WithoutGil(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
}

void bind_pca(nb::module_& m) {
  model_class<KernelPca>(m, "KernelPca")
      .def("transform", &KernelPca::transform, WithoutGil())
      .def("inverse_transform", &KernelPca::inverse_transform, WithoutGil())
      .def("reconstruction_error", &KernelPca::reconstruction_error, WithoutGil(), nb::arg(),
           nb::arg().none(), nb::arg())
      .def("components", &KernelPca::components, WithoutGil())
      .def("mean", &KernelPca::mean, WithoutGil())
      .def("eigenvalues", &KernelPca::eigenvalues)
      .def("explained_variance", &KernelPca::explained_variance, kView)
      .def("empirical_variance", &KernelPca::empirical_variance, kView)
      .def("filter_weights", &KernelPca::filter_weights, kView)
      .def("weights", &KernelPca::weights, kView);
  m.def(
      "fit_kernel_pca",
      [](const Rows& x, const Settings& settings, const Weights& weights, const Resources& resources) {
        return fit_kernel_pca(x, completed(pca_options(settings), weights, resources));
      },
      WithoutGil(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
}

void bind_regression(nb::module_& m) {
  nb::class_<RegularizationPath>(m, "RegularizationPath")
      .def_ro("regularization", &RegularizationPath::regularization)
      .def_ro("error", &RegularizationPath::error);
  model_class<Regressor>(m, "Regressor")
      .def("predict", &Regressor::predict, WithoutGil())
      .def("coef", &Regressor::coef, WithoutGil())
      .def("paths", &Regressor::paths, nb::rv_policy::copy)
      .def("regularization", &Regressor::regularization, kView)
      .def("intercept", &Regressor::intercept, kView)
      .def("weights", &Regressor::weights, kView);
  m.def(
      "fit_regression",
      [](const Rows& x, const Columns& y, const Settings& settings, const Weights& weights,
         const Resources& resources) {
        return fit_regression(x, y, completed(regression_options(settings), weights, resources));
      },
      WithoutGil(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
}

void bind_schema(nb::module_& m) {
  nb::class_<Schema>(m, "Schema")
      .def("__init__",
           [](Schema* self, const NamedLevels& columns, const std::vector<std::string>& targets) {
             Schema schema{.targets = targets};
             for (const auto& [name, levels] : columns) schema.columns.push_back({name, levels});
             new (self) Schema(std::move(schema));
           })
      .def_prop_ro("columns",
                   [](const Schema& schema) {
                     NamedLevels columns;
                     for (const auto& [name, levels] : schema.columns) columns.emplace_back(name, levels);
                     return columns;
                   })
      .def_ro("targets", &Schema::targets)
      .def_ro("headerless_width", &Schema::headerless_width)
      .def("feature_names", &Schema::feature_names)
      .def("expand", &Schema::expand, WithoutGil());
}

void bind_model_file(nb::module_& m) {
  nb::class_<StoredModel>(m, "StoredModel")
      .def(nb::init<AnyModel, Schema, std::string>())
      .def_prop_ro(
          "model", [](const StoredModel& stored) { return stored.model; }, nb::rv_policy::move)
      .def_ro("schema", &StoredModel::schema)
      .def_ro("settings", &StoredModel::settings);
  m.def("save_model", save_model, WithoutGil());
  m.def("load_model", load_model, WithoutGil());
  m.def("model_to_bytes", [](const StoredModel& stored) {
    const std::string bytes = model_to_bytes(stored);
    return nb::bytes(bytes.data(), bytes.size());
  });
  m.def("model_from_bytes", [](const nb::bytes& bytes, const std::vector<CustomKernel>& custom_kernels) {
    return model_from_bytes({bytes.c_str(), bytes.size()}, custom_kernels);
  });
}

}  // namespace

void bind_models(nb::module_& m) {
  bind_features(m);
  bind_gram(m);
  bind_pca(m);
  bind_regression(m);
  bind_schema(m);
  bind_model_file(m);
}

}  // namespace gramian::python
