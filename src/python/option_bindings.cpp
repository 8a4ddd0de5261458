// What a call is told: its settings, a user's own stages, and its resources. A Python function gets its own
// copy of an array, since it may keep it or write to it.
#include "core/names.hpp"
#include "features/inputs.hpp"
#include "python/bindings.hpp"

namespace gramian::python {
namespace {

using Exchange = std::function<Vector(Vector)>;

// Python does the talking, so that the module needs no MPI.
class PythonCluster final : public Cluster {
 public:
  PythonCluster(int rank, int size, Exchange sum, Exchange gather)
      : rank_(rank), size_(size), sum_(std::move(sum)), gather_(std::move(gather)) {}

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  void sum(std::span<double> values) const override {
    Eigen::Map<Vector> own(values.data(), std::ssize(values));
    own = sum_(own);
  }
  [[nodiscard]] std::vector<double> gather(std::span<const double> values) const override {
    const Vector all = gather_(Eigen::Map<const Vector>(values.data(), std::ssize(values)));
    return {all.begin(), all.end()};
  }

 private:
  int rank_;
  int size_;
  Exchange sum_;
  Exchange gather_;
};

bool check_signals(std::string_view /*stage*/, double /*done*/) {
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  return true;
}

// The thread count is settled here, on the caller's thread, where threadpoolctl sets its limits.
Resources resources_for(const Settings& settings, const std::optional<Progress>& progress) {
  Resources resources = resources_from(settings);
  resources.n_jobs = resources.n_jobs.value_or(platform().threads);
  resources.progress = progress.value_or(check_signals);
  return resources;
}

void bind_resources(nb::module_& m) {
  nb::class_<Resources>(m, "Resources", "The memory, threads and progress callback of one call.")
      .def("across", [](Resources resources, int rank, int size, Exchange sum, Exchange gather) {
        resources.cluster = std::make_shared<PythonCluster>(rank, size, std::move(sum), std::move(gather));
        return resources;
      });
  m.def("resources", resources_for, nb::arg("settings"), nb::arg("progress") = nb::none());
}

void bind_own_stages(nb::module_& m) {
  nb::class_<CustomKernel>(m, "CustomKernel")
      .def("__init__",
           [](CustomKernel* self, const std::function<Matrix(RowMatrix, RowMatrix, Parameters)>& tile,
              const Parameters& parameters) {
             new (self) CustomKernel{.parametric = tile, .parameters = parameters};
           });
  nb::class_<CustomFilter>(m, "CustomFilter")
      .def("__init__", [](CustomFilter* self, const std::function<Vector(Vector, double)>& values) {
        new (self) CustomFilter{.values = values};
      });
  nb::class_<OwnStages>(m, "OwnStages")
      .def(nb::init<>())
      .def("set_projection",
           [](OwnStages& own, const std::function<Matrix(RowMatrix)>& f) { own.projection = f; })
      .def("set_estimator",
           [](OwnStages& own, const std::function<Matrix(Matrix, Vector)>& f) { own.estimator = f; })
      .def("set_row_policy", [](OwnStages& own, const std::function<Vector(Matrix, Vector, Vector)>& f) {
        own.row_policy = f;
      });
}

template <class Options>
std::map<std::string, std::pair<std::string, std::string>> help_for() {
  std::map<std::string, std::pair<std::string, std::string>> help;
  for (const OptionHelp& option : describe_options<Options>()) {
    help[option.name] = {option.text, option.fallback};
  }
  return help;
}

}  // namespace

void bind_options(nb::module_& m) {
  bind_resources(m);
  bind_own_stages(m);
  nb::class_<Request>(m, "Request")
      .def(nb::init<Settings, OwnStages, std::optional<Vector>>(), nb::arg(), nb::arg(), nb::arg().none())
      .def_rw("settings", &Request::settings)
      .def_rw("groups", &Request::groups, nb::arg().none())
      .def_rw("time", &Request::time, nb::arg().none())
      .def_rw("time_column", &Request::time_column, nb::arg().none());
  m.def("feature_help", help_for<FeatureOptions>);
  m.def("gram_help", help_for<GramOptions>);
  m.attr("COVARIANCE_METHOD") = std::string(detail::name_of(covariance_options().method));
  m.attr("COVARIANCE_CENTER") = covariance_options().center;
  m.def("pca_help", help_for<PcaOptions>);
  m.def("cell_help", help_for<CellOptions>);
  m.def("embedding_help", help_for<EmbeddingOptions>);
  m.def("clustering_help", help_for<ClusteringOptions>);
  m.def("outlier_help", help_for<OutlierOptions>);
  m.def("regression_help", help_for<RegressionOptions>);
  m.def("classifier_help", help_for<ClassifierOptions>);
  m.def("imputes", [](const Settings& settings) {
    const auto options = options_from<RegressionOptions>(settings);
    return detail::imputes(options.missing, options.kernel);
  });
  m.def("kernel_names", kernel_names);
  m.def("row_policy_names", row_policy_names);
  m.def("estimator_names", estimator_names);
  m.def("filter_names", filter_names);
}

}  // namespace gramian::python
