// Which settings have no effect, given the others.
#include "gramian/settings.hpp"
#include "kernel/traits.hpp"

namespace gramian {
namespace {

class IdleNames {
 public:
  explicit IdleNames(const Settings& settings) : settings_(settings) {}

  template <class Options>
  IdleNames& of_features(const Options& options) {
    const Kernel& kernel = options.kernel;
    const bool has_poly = detail::any_leaf(kernel, &Kernel::is<Polynomial>);
    unless(detail::any_leaf(kernel, detail::has_gamma), "gamma");
    unless(has_poly, "degree");
    unless(has_poly, "coef0");
    unless(detail::any_leaf(kernel, &Kernel::is<Matern>), "nu");

    const Projection& projection = options.projection;
    const bool is_basis = projection.kind == ProjectionKind::basis;
    const bool approximates = !kernel.is<Linear>() && projection.kind != ProjectionKind::exact &&
                              !projection.landmarks && !projection.landmark_rows;
    unless(is_basis, "basis");
    unless(approximates && projection.kind != ProjectionKind::fourier, "sampler");
    return unless(is_basis ? approximates || !projection.rank : approximates && !projection.rank, "tol");
  }

  IdleNames& of_method(Method method) {
    unless(method == Method::catoni || method == Method::reweighted, "epsilon");
    return unless(method == Method::catoni, "updates");
  }

  IdleNames& of_filter(const Filter& filter) {
    const bool is_nu = std::holds_alternative<NuMethod>(filter);
    unless(is_nu || std::holds_alternative<IteratedTikhonov>(filter), "order");
    return unless(is_nu || std::holds_alternative<Landweber>(filter), "step_size");
  }

  IdleNames& unless(bool is_used, const char* name) {
    if (!is_used && settings_.contains(name)) names_.emplace_back(name);
    return *this;
  }

  [[nodiscard]] std::vector<std::string> names() const { return names_; }

 private:
  const Settings& settings_;
  std::vector<std::string> names_;
};

}  // namespace

std::vector<std::string> idle_settings(const Settings& settings, const FeatureOptions& options) {
  return IdleNames(settings).of_features(options).names();
}

std::vector<std::string> idle_settings(const Settings& settings, const GramOptions& options) {
  return IdleNames(settings).of_features(options).of_method(options.method).names();
}

std::vector<std::string> idle_settings(const Settings& settings, const PcaOptions& options) {
  return IdleNames(settings).of_features(options).of_method(options.method).of_filter(options.filter).names();
}

std::vector<std::string> idle_settings(const Settings& settings, const RegressionOptions& options) {
  const bool holds_out = !options.alpha && !options.steps && !options.n_components &&
                         !std::holds_alternative<double>(options.regularization) &&
                         !std::holds_alternative<Lepski>(options.regularization);
  return IdleNames(settings)
      .of_features(options)
      .of_method(options.method)
      .of_filter(options.filter)
      .unless(holds_out, "folds")
      .unless(holds_out, "fold_order")
      .names();
}

}  // namespace gramian
