// The fits, the Gram operator and the models.
#include <sstream>

#include "data/sparse.hpp"
#include "features/fitted_kernel.hpp"
#include "models/states.hpp"

#include "python/bindings.hpp"

namespace gramian::python {
namespace {

template <class Result>
nb::class_<Result> reporting_class(nb::module_& m, const char* name) {
  return nb::class_<Result>(m, name)
      .def("report_json", [](const Result& result) { return result.report().to_json(); })
      .def("summary", [](const Result& result) { return (std::ostringstream() << result.report()).str(); });
}

template <class Model>
nb::class_<Model> model_class(nb::module_& m, const char* name) {
  return reporting_class<Model>(m, name)
      .def("n_columns", &Model::n_columns)
      .def("fitted_kernel",
           [](const Model& model) {
             if constexpr (std::is_same_v<Model, Regressor>) return model.fitted_kernel();
             if constexpr (std::is_same_v<Model, Classifier>) return model.scores().fitted_kernel();
             return detail::fitted_kernel_of(detail::map_of(model));
           })
      .def("imputes", [](const Model& model) { return detail::map_of(model).fills_gaps; })
      .def("has_learned_kernel", [](const Model& model) { return detail::map_of(model).coding != nullptr; })
      .def("is_linear",
           [](const Model& model) { return detail::map_of(model).kernel.template is<Linear>(); });
}

template <class Model>
nb::class_<Model> with_explanations(nb::class_<Model> bound) {
  return bound
      .def(
          "given",
          [](const Model& model, std::optional<Vector> groups, std::optional<Vector> time) {
            return model.given({std::move(groups), std::move(time)});
          },
          nb::arg().none(), nb::arg().none())
      .def("importances",
           nb::overload_cast<const Model&, const Rows&, const Schema&, const Resources&>(column_importances),
           WithoutGil())
      .def(
          "effect",
          [](const Model& model, const Rows& cells, Index column, const Schema& schema,
             const Resources& resources) {
            ColumnEffect effect = column_effect(model, cells, column, schema, resources);
            return std::pair(std::move(effect.values), std::move(effect.predictions));
          },
          WithoutGil());
}

template <class Model>
nb::class_<Model> landmark_class(nb::module_& m, const char* name) {
  return model_class<Model>(m, name)
      .def("column_scale", &Model::column_scale, kView)
      .def("landmarks", &Model::landmarks, kView)
      .def("sparse_landmarks",
           [](const Model& model) {
             const AnyRows& points = model.sparse_landmarks();
             return points.is_sparse() ? std::optional(detail::as_pairs(points)) : std::nullopt;
           })
      .def("landmark_rows", &Model::landmark_rows);
}

template <class Options, class Model>
void bind_fit(nb::module_& m, const char* name, Model (*fit)(const AnyRows&, const Options&)) {
  m.def(
      name,
      [fit](const AnyRows& x, const Request& request, const Resources& resources) {
        return fit(x, request.options<Options>(resources));
      },
      WithoutGil());
}

void bind_kernel(nb::module_& m) {
  nb::class_<FittedKernel>(m, "FittedKernel")
      .def("matrix", &FittedKernel::operator(), WithoutGil())
      .def("warp", &FittedKernel::warp)
      .def("name", [](const FittedKernel& kernel) { return kernel.on_inputs().name(); })
      .def("terms",
           [](const FittedKernel& kernel) {
             std::vector<std::tuple<std::string, double, Parameters, Vector>> terms;
             for (const auto& [name, weight, parameters, lengths] : kernel.terms()) {
               terms.emplace_back(name, weight, parameters, lengths);
             }
             return terms;
           })
      .def("as_model",
           [](const FittedKernel& kernel) {  // to its inputs, so that it can be stored as any other
             return detail::model_from<KernelFeatures>({kernel.state().base, {}});
           });
}

void bind_features(nb::module_& m) {
  landmark_class<KernelFeatures>(m, "KernelFeatures")
      .def("transform", &KernelFeatures::transform, WithoutGil())
      .def("rank", &KernelFeatures::rank);
  bind_fit(m, "fit_kernel_features", fit_kernel_features);
}

void bind_gram(nb::module_& m) {
  model_class<GramEstimate>(m, "GramEstimate")
      .def("keeps_columns", [](const GramEstimate& model) { return model.state().map.keeps_columns(); })
      .def("mahalanobis", &GramEstimate::mahalanobis, WithoutGil())
      .def("precision", &GramEstimate::precision, WithoutGil())
      .def("spectrum", &GramEstimate::spectrum, WithoutGil())
      .def("matrix", &GramEstimate::matrix, kView)
      .def("location", &GramEstimate::location, kView)
      .def("loadings", &GramEstimate::loadings, kView)
      .def("specific_variance", &GramEstimate::specific_variance, kView)
      .def("weights", &GramEstimate::weights, kView);
  bind_fit(m, "estimate_gram", estimate_gram);
}

void bind_pca(nb::module_& m) {
  landmark_class<KernelPca>(m, "KernelPca")
      .def("transform", &KernelPca::transform, WithoutGil())
      .def("inverse_transform", &KernelPca::inverse_transform, WithoutGil())
      .def("reconstruction_error", &KernelPca::reconstruction_error, WithoutGil(), nb::arg(),
           nb::arg().none(), nb::arg())
      .def("distances", &KernelPca::distances, WithoutGil(), nb::arg(), nb::arg().none(), nb::arg())
      .def("limits", &KernelPca::limits, kView)
      .def("has_limits", [](const KernelPca& model) { return model.state().limits.size() > 0; })
      .def("keeps_all", [](const KernelPca& model) { return model.state().keeps_all; })
      .def("contributions", &KernelPca::contributions, WithoutGil())
      .def("cell_weights", &KernelPca::cell_weights, WithoutGil())
      .def("explained_variance_ratio", &KernelPca::explained_variance_ratio)
      .def("later_variance", &KernelPca::later_variance, WithoutGil())
      .def("loadings", &KernelPca::loadings, WithoutGil())
      .def("components", &KernelPca::components, WithoutGil())
      .def("mean", &KernelPca::mean, WithoutGil())
      .def("dual_coef", &KernelPca::dual_coef)
      .def("offsets", &KernelPca::offsets)
      .def("eigenvalues", &KernelPca::eigenvalues)
      .def("explained_variance", &KernelPca::explained_variance, kView)
      .def("empirical_variance", &KernelPca::empirical_variance, kView)
      .def("filter_weights", &KernelPca::filter_weights, kView)
      .def("weights", &KernelPca::weights, kView);
  bind_fit(m, "fit_kernel_pca", fit_kernel_pca);
}

void bind_cells(nb::module_& m) {
  model_class<CellRepair>(m, "CellRepair")
      .def("transform", &CellRepair::transform, WithoutGil())
      .def("cell_weights", &CellRepair::cell_weights, WithoutGil());
  bind_fit(m, "fit_cell_repair", fit_cell_repair);
}

template <class Model>
nb::class_<Model> graph_class(nb::module_& m, const char* name) {
  return model_class<Model>(m, name)
      .def("cell_weights", &Model::cell_weights, WithoutGil())
      .def("column_scale", &Model::column_scale, kView)
      .def("eigenvalues", &Model::eigenvalues, kView);
}

void bind_spectral(nb::module_& m) {
  graph_class<SpectralEmbedding>(m, "SpectralEmbedding")
      .def("transform", &SpectralEmbedding::transform, WithoutGil())
      .def("embedding", &SpectralEmbedding::embedding, kView);
  bind_fit(m, "fit_spectral_embedding", fit_spectral_embedding);
  graph_class<SpectralClustering>(m, "SpectralClustering")
      .def("predict", &SpectralClustering::predict, WithoutGil())
      .def("labels", &SpectralClustering::labels)
      .def("n_clusters", &SpectralClustering::n_clusters);
  bind_fit(m, "fit_spectral_clustering", fit_spectral_clustering);
}

void bind_outliers(nb::module_& m) {
  model_class<OutlierDetector>(m, "OutlierDetector")
      .def("column_scale", &OutlierDetector::column_scale, kView)
      .def("scores", &OutlierDetector::scores, WithoutGil())
      .def("contributions", &OutlierDetector::contributions, WithoutGil())
      .def("limit", &OutlierDetector::limit);
  m.def(
      "fit_outlier_detector",
      [](const AnyRows& x, const Schema& schema, const Request& request, const Resources& resources) {
        return fit_outlier_detector(x, options_for_table<OutlierOptions>(schema, request, resources));
      },
      WithoutGil());
}

void bind_classifier(nb::module_& m) {
  nb::class_<Labels>(m, "Labels").def(nb::init<std::vector<Index>, std::vector<std::string>>());
  with_explanations(model_class<Classifier>(m, "Classifier"))
      .def("held_out_loss", &Classifier::held_out_loss)
      .def("held_out_error", &Classifier::held_out_error)
      .def("classes", &Classifier::classes)
      .def("weights", &Classifier::weights)
      .def("predict_log_proba", &Classifier::predict_log_proba, WithoutGil())
      .def("reference_rows", [](const Classifier& model) { return model.scores().reference_rows(); });
  m.def(
      "fit_classifier",
      [](const AnyRows& x, const Labels& labels, const std::variant<bool, Vector>& class_weight,
         const Schema& schema, const Request& request, const Resources& resources) {
        ClassifierOptions options{options_for_table(schema, request, resources)};
        if (const auto* weights = std::get_if<Vector>(&class_weight)) options.class_weight = *weights;
        if (const auto* balanced = std::get_if<bool>(&class_weight)) options.balanced = *balanced;
        return fit_classifier(x, labels, options);
      },
      WithoutGil());
}

void bind_regression(nb::module_& m) {
  nb::class_<RegularizationPath>(m, "RegularizationPath")
      .def_ro("regularization", &RegularizationPath::regularization)
      .def_ro("error", &RegularizationPath::error);
  with_explanations(landmark_class<Regressor>(m, "Regressor"))
      .def("predict", &Regressor::predict, WithoutGil())
      .def("predict_std", &Regressor::predict_std, WithoutGil(), nb::arg(), nb::arg().none(), nb::arg())
      .def("predict_interval", &Regressor::predict_interval, WithoutGil())
      .def("predict_total", &Regressor::predict_total, WithoutGil())
      .def("predict_total_interval", &Regressor::predict_total_interval, WithoutGil())
      .def("n_targets", &Regressor::n_targets)
      .def("has_exposure", &Regressor::has_exposure)
      .def("has_log_link", [](const Regressor& model) { return has_log_link(model.loss()); })
      .def("power", [](const Regressor& model) { return model.state().response.power; })
      .def("quantiles", &Regressor::quantiles, kView)
      .def("predict_path", &Regressor::predict_path, WithoutGil())
      .def("spectrum", &Regressor::spectrum, WithoutGil())
      .def("coef", &Regressor::coef, WithoutGil())
      .def("reference_rows", &Regressor::reference_rows, kView)
      .def("column_shift", [](const Regressor& model) { return model.state().map.shift; })
      .def("dual_coef", &Regressor::dual_coef, kView)
      .def("paths", &Regressor::paths, nb::rv_policy::copy)
      .def("regularization", &Regressor::regularization, kView)
      .def("alpha", &Regressor::alpha, kView)
      .def("held_out_loss", &Regressor::held_out_loss, kView)
      .def("intercept", &Regressor::intercept, kView)
      .def("weights", &Regressor::weights, kView);
  m.def(
      "fit_regression",
      [](const AnyRows& x, const Columns& y, const std::optional<Vector>& exposure, const Schema& schema,
         const Request& request, const Resources& resources) {
        RegressionOptions options = options_for_table(schema, request, resources);
        options.exposure = exposure;
        return fit_regression(x, y, options);
      },
      WithoutGil(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg());
  m.def("takes_codes",
        [](const Request& request) { return takes_codes(request.options<RegressionOptions>({})); });
}

template <class Options, class Model>
auto last_stage(Model (GramOperator::*stage)(const Options&) const) {
  return [stage](const GramOperator& gram, const Request& request, const Resources& resources) {
    return (gram.*stage)(request.options<Options>(resources));
  };
}

void bind_operator(nb::module_& m) {
  reporting_class<GramOperator>(m, "GramOperator")
      .def("matrix", &GramOperator::matrix, kView)
      .def(
          "eigenvalues", [](const GramOperator& gram) -> const Vector& { return gram.spectrum().values; },
          kView)
      .def(
          "eigenvectors", [](const GramOperator& gram) -> const Matrix& { return gram.spectrum().vectors; },
          kView)
      .def("location", &GramOperator::location, kView)
      .def("cross_moments", &GramOperator::cross_moments, kView)
      .def("weights", &GramOperator::weights, kView)
      .def("shrink", last_stage(&GramOperator::shrink), WithoutGil())
      .def("pca", last_stage(&GramOperator::pca), WithoutGil())
      .def("regress", last_stage(&GramOperator::regress), WithoutGil());
  m.def(
      "gram_operator",
      [](const KernelFeatures& features, const AnyRows& x, const std::optional<Vector>& y,
         const Request& request, const Resources& resources) {
        const auto options = request.options<OperatorOptions>(resources);
        return y ? gram_operator(features, x, *y, options) : gram_operator(features, x, options);
      },
      WithoutGil(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
}

}  // namespace

void bind_models(nb::module_& m) {
  m.attr("MOST_SPELLED_OUT_COLUMNS") = detail::kMostSpelledOutColumns;
  bind_kernel(m);
  bind_features(m);
  bind_gram(m);
  bind_pca(m);
  bind_cells(m);
  bind_spectral(m);
  bind_outliers(m);
  bind_regression(m);
  bind_classifier(m);
  bind_operator(m);
}

}  // namespace gramian::python
