// A kernel, a row policy, an estimator and a filter that the library has never heard of. Each is added as the
// library's own are, and nothing else is changed. The contract suite then runs over them too.
#include "core/checks.hpp"
#include "estimators/estimator.hpp"
#include "kernel/definition.hpp"
#include "robust/row_policy.hpp"
#include "solve/filter_definition.hpp"
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;
using namespace std::string_literals;

namespace {

// (1 + gamma |x - x'|^2)^-decay
void rational_tile(const Parameters& p, const AnyRows& a, const AnyRows& b, Eigen::Ref<Matrix> out) {
  for (Index j = 0; j < b.rows(); ++j) {
    out.col(j) =
        (1 + p.at("gamma") * (a.doubles().rowwise() - b.doubles().row(j)).rowwise().squaredNorm().array())
            .pow(-p.at("decay"));
  }
}

const bool has_rational = detail::kernel_registry().add(
    {.name = "trial-rational",
     .parameters = {detail::gamma_parameter(), {"decay", 2, detail::check_positive}},
     .traits = {.bounded = true, .local = true, .radial = true},
     .tile = rational_tile});

void halve_rows(const detail::PolicyInput& input, detail::CountedRows& rows,
                detail::Diagnostics& /*unused*/) {
  rows.weigh(Vector::Constant(input.z.sample().rows(), 0.5));
}

const bool has_halved = detail::row_policy_registry().add({.name = "trial-halved", .apply = halve_rows});

detail::Estimate inflated(const detail::Coordinates& z, const Vector& weights,
                          const detail::EstimatorSettings& settings, detail::Diagnostics& /*unused*/) {
  detail::Estimate estimate{moments_of(z, weights, Matrix(), settings.centred)};
  estimate.moments.second *= 1.01;
  return estimate;
}

const bool has_inflated = detail::estimator_registry().add({.name = "trial-inflated", .estimate = inflated});

// Showalter's: the limit of Landweber's for small steps.
double showalter(const Parameters& /*p*/, double t, double regularization) {
  return t > 0 ? -std::expm1(-t / regularization) / t : 1 / regularization;
}

const bool has_showalter = detail::filter_registry().add({.name = "trial-showalter", .values = showalter});

}  // namespace

TEST_CASE("a newcomer is read by name, described, fitted, reported and saved") {
  const Settings settings{{"kernel", "trial-rational"s},
                          {"decay", 3.0},
                          {"row_policy", "trial-halved"s},
                          {"estimator", "trial-inflated"s},
                          {"filter", "trial-showalter"s}};
  const RowMatrix x = uniform(60, 1, 1);
  const Vector y = (5 * x).array().sin();
  const Regressor model = fit_regression(x, y, options_from<RegressionOptions>(settings));
  CHECK(relative_error(model.predict(x), y) < 1e-3);
  CHECK(model.weights().isConstant(0.5));
  for (const char* stage : {"kernel", "row_policy", "estimator", "filter"}) {
    const auto& name = std::get<std::string>(settings.at(stage));
    CHECK(model.report().text(stage) == name);
    const auto help = describe_options<RegressionOptions>();
    CHECK(std::ranges::find(help, stage, &OptionHelp::name)->text.find(name) != std::string::npos);
  }
  CHECK(model.report().number("decay") == 3);
  CHECK(std::get<Regressor>(model_from_bytes(model_to_bytes({model})).model).predict(x) == model.predict(x));
  CHECK(idle_settings({{"decay", 3.0}}, options_from<RegressionOptions>({})) == std::vector{"decay"s});
  CHECK_ERROR(OptionError, options_from<RegressionOptions>({{"decay", -1.0}}), "decay = -1");
}
