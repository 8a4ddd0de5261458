#include "gramian/settings.hpp"

#include <algorithm>
#include <cmath>

#include "core/checks.hpp"
#include "core/machine.hpp"
#include "core/parse.hpp"
#include "filter/filter_rules.hpp"
#include "kernel/traits.hpp"
#include "settings/reader.hpp"

namespace gramian {
namespace {

using detail::SettingsReader;

template <class Field, class Value>
void assign(Field& field, const std::optional<Value>& value) {
  if (value) field = *value;
}

// Sums of products of names and weights, such as "rbf + 0.5 * linear". All share the same parameters.
Kernel read_kernel(SettingsReader& in, const char* fallback) {
  const auto gamma = in.number("gamma");
  Polynomial poly{.gamma = gamma};
  assign(poly.degree, in.small_integer("degree"));
  assign(poly.coef0, in.number("coef0"));
  Matern matern{.gamma = gamma};
  assign(matern.nu, in.number("nu"));
  for (const Kernel& each : {Kernel(poly), Kernel(matern)}) detail::validate_kernel(each);  // idle or not
  if (const auto* custom = std::get_if<CustomKernel>(in.find("kernel"))) return *custom;

  const std::vector<Kernel> leaves{Rbf{gamma}, Linear{}, poly,      Laplacian{gamma},
                                   matern,     Cosine{}, Sobolev{}, Precomputed{}};
  std::optional<Kernel> sum;
  for (const std::string& term : detail::split_trimmed(in.word("kernel").value_or(fallback), '+')) {
    std::optional<Kernel> product;
    std::optional<double> weight;
    for (const std::string& factor : detail::split_trimmed(term, '*')) {
      if (const auto number = detail::parse_exactly<double>(factor)) {
        weight = weight.value_or(1) * *number;
        continue;
      }
      const Kernel& leaf = leaves[SettingsReader::position(
          "kernel", factor == "polynomial" ? "poly" : factor,
          {"rbf", "linear", "poly", "laplacian", "matern", "cosine", "sobolev", "precomputed"})];
      product = product ? *product * leaf : leaf;
    }
    if (!product) in.refuse("kernel", "each term needs the name of a kernel");
    if (weight) product = *weight * *product;
    sum = sum ? *sum + *product : *product;
  }
  return sum.value();
}

Filter read_filter(SettingsReader& in, const char* fallback) {
  const auto order = in.number("order");
  const auto step_size = in.number("step_size");
  if (const auto* custom = std::get_if<CustomFilter>(in.find("filter"))) return *custom;
  NuMethod nu{.step_size = step_size};
  assign(nu.order, order);
  detail::validate_filter(nu);  // idle or not
  const std::vector<Filter> filters{Tikhonov{}, IteratedTikhonov{}, Cutoff{}, Landweber{step_size},
                                    nu,         ConjugateGradient{}};
  Filter filter = filters[SettingsReader::position(
      "filter", in.word("filter").value_or(fallback),
      {"tikhonov", "iterated-tikhonov", "cutoff", "landweber", "nu-method", "cg"})];
  if (auto* iterated = std::get_if<IteratedTikhonov>(&filter)) {
    assign(iterated->order, in.small_integer("order"));
  }
  return filter;
}

Regularization read_regularization(SettingsReader& in) {
  if (in.word("regularization") == "lepski") return Lepski{};
  const auto values = in.list("regularization");
  if (!values) return {};
  return values->size() == 1 ? Regularization(values->front()) : Regularization(*values);
}

Resources read_resources(SettingsReader& in) {
  Resources resources{.memory = in.bytes("memory"), .n_jobs = in.small_integer("n_jobs")};
  // As in scikit-learn: -1 is all cores, -2 all but one.
  if (resources.n_jobs && *resources.n_jobs < 0) {
    resources.n_jobs = std::max(1, detail::default_threads() + 1 + *resources.n_jobs);
  }
  return resources;
}

Projection read_projection(SettingsReader& in) {
  Projection projection;
  assign(projection.kind,
         in.choice<ProjectionKind>("projection", {"auto", "exact", "nystrom", "fourier", "basis"}));
  projection.rank = in.integer("rank");
  assign(projection.tol, in.number("tol"));
  assign(projection.sampler, in.choice<Sampler>("sampler", {"pivoted", "uniform"}));
  assign(projection.basis, in.choice<Basis>("basis", {"fourier", "legendre"}));
  if (const auto grid = in.list("grid")) {
    projection.grid = Eigen::Map<const Vector>(grid->data(), std::ssize(*grid));
  }
  const Setting* landmarks = in.find("landmarks");
  if (const auto* points = std::get_if<RowMatrix>(landmarks)) {
    projection.landmarks = *points;
  } else if (std::get_if<double>(landmarks) != nullptr) {
    in.refuse("landmarks", "must be points or a list of row numbers; their count is rank");
  } else if (const auto rows = in.list("landmarks")) {
    if (!std::all_of(rows->begin(), rows->end(),
                     [](double row) { return row == std::floor(row) && std::abs(row) < 1e15; })) {
      in.refuse("landmarks", "a list must hold row numbers; give points as a matrix");
    }
    projection.landmark_rows = std::vector<Index>(rows->begin(), rows->end());
  }
  return projection;
}

template <class Options>
Options read_features(SettingsReader& in, const char* default_kernel) {
  Options options;
  options.kernel = read_kernel(in, default_kernel);
  if (in.word("scale") != "auto") options.scale = in.choice<Scale>("scale", {"none", "standard", "robust"});
  options.projection = read_projection(in);
  options.contamination = in.number("contamination");
  const auto seed = in.integer("random_state");
  if (seed && *seed < 0) in.refuse("random_state", "must be 0 or more");
  assign(options.random_state, seed);
  options.resources = read_resources(in);
  return options;
}

template <class Options>
void read_method(SettingsReader& in, Options& options) {
  assign(options.method,
         in.choice<Method>("method", {"auto", "empirical", "catoni", "spherical", "reweighted"}));
  assign(options.epsilon, in.number("epsilon"));
  assign(options.updates, in.small_integer("updates"));
}

template <class Options>
void read_filtering(SettingsReader& in, Options& options, const char* default_filter) {
  options.filter = read_filter(in, default_filter);
  options.regularization = read_regularization(in);
  options.steps = in.integer("steps");
  options.n_components = in.integer("n_components");
  assign(options.solver_tol, in.number("solver_tol"));
}

}  // namespace

FeatureOptions feature_options(const Settings& settings) {
  SettingsReader in(settings);
  auto options = read_features<FeatureOptions>(in, "rbf");
  in.refuse_unread("a projection");
  return options;
}

GramOptions gram_options(const Settings& settings) {
  SettingsReader in(settings);
  auto options = read_features<GramOptions>(in, "linear");
  read_method(in, options);
  assign(options.center, in.flag("center"));
  options.shrinkage = in.number("shrinkage");
  in.refuse_unread("a Gram matrix");
  return options;
}

PcaOptions pca_options(const Settings& settings) {
  SettingsReader in(settings);
  auto options = read_features<PcaOptions>(in, "rbf");
  read_method(in, options);
  read_filtering(in, options, "cutoff");
  assign(options.center, in.flag("center"));
  if (in.integer("n_blocks").value_or(1) != 1) {
    in.refuse("n_blocks", "divide-and-average is for regression, not PCA");
  }
  in.refuse_unread("PCA");
  return options;
}

RegressionOptions regression_options(const Settings& settings) {
  SettingsReader in(settings);
  auto options = read_features<RegressionOptions>(in, "rbf");
  read_method(in, options);
  read_filtering(in, options, in.integer("n_components") ? "cutoff" : "tikhonov");
  assign(options.fit_intercept, in.flag("fit_intercept"));
  options.alpha = in.number("alpha");
  options.folds = in.small_integer("folds");
  assign(options.fold_order, in.choice<FoldOrder>("fold_order", {"random", "consecutive"}));
  assign(options.n_blocks, in.integer("n_blocks"));
  in.refuse_unread("regression");
  return options;
}

Kernel kernel_from(const Settings& settings) {
  SettingsReader in(settings);
  return read_kernel(in, "rbf");
}

Filter filter_from(const Settings& settings) {
  SettingsReader in(settings);
  return read_filter(in, "tikhonov");
}

Resources resources_from(const Settings& settings) {
  SettingsReader in(settings);
  return read_resources(in);
}

}  // namespace gramian
