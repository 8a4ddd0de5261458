// gramian::theory as it stands. Options are built from all their fields in order, and results are tuples.
#include "gramian/theory.hpp"
#include "python/bindings.hpp"

namespace gramian::python {
namespace {

using theory::Certificate;
using theory::CertifiedEnergy;
using theory::Norm;
using theory::Regularity;
using theory::SyntheticOptions;
using theory::SyntheticProblem;
using Unset = std::optional<double>;

void bind_certificate(nb::module_& m) {
  nb::class_<theory::MomentBounds>(m, "MomentBounds")
      .def(nb::init<double, double, Unset, Unset>())
      .def("fields", [](const theory::MomentBounds& moments) {
        return std::tuple(moments.kurtosis, moments.s4, moments.trace, moments.frobenius_s4);
      });
  nb::class_<Certificate>(m, "Certificate")
      .def(nb::init<Index, const theory::MomentBounds&, double, Unset>())
      .def("n_rows", &Certificate::n_rows)
      .def("moments", &Certificate::moments)
      .def("epsilon", &Certificate::epsilon)
      .def("threshold", &Certificate::threshold)
      .def("sharpness", &Certificate::sharpness)
      .def("perturbation", &Certificate::perturbation)
      .def(
          "interval",
          [](const Certificate& certificate, const Values& squares) {
            const theory::Interval interval = certificate.interval(squares);
            return std::tuple(interval.estimate, interval.lower, interval.upper);
          },
          WithoutGil())
      .def("relative_bound", &Certificate::relative_bound)
      .def("empirical_bound_by_radius", &Certificate::empirical_bound_by_radius)
      .def("empirical_bound_by_moment", &Certificate::empirical_bound_by_moment)
      .def("operator_bound", &Certificate::operator_bound)
      .def("rows_for_upper_bound", &Certificate::rows_for_upper_bound)
      .def("rows_for_lower_bound", &Certificate::rows_for_lower_bound)
      .def("rows_for_relative_bound", &Certificate::rows_for_relative_bound);
  m.def("projection_loss", theory::projection_loss);
  m.def("estimate_moments", theory::estimate_moments, WithoutGil());
}

void bind_certified(nb::module_& m) {
  nb::class_<theory::CertifyOptions>(m, "CertifyOptions")
      .def(nb::init<Unset, Unset, Unset, Unset, Unset, double, Unset, std::uint64_t, Resources>());
  nb::class_<CertifiedEnergy>(m, "CertifiedEnergy")
      .def(
          "intervals",
          [](const CertifiedEnergy& energy, const Rows& directions, const Resources& resources) {
            const theory::Intervals intervals = energy.intervals(directions, resources);
            return std::tuple(intervals.estimate, intervals.lower, intervals.upper);
          },
          WithoutGil())
      .def("certificate", &CertifiedEnergy::certificate)
      .def("report_json", [](const CertifiedEnergy& energy) { return energy.report().to_json(); });
  m.def("certify_gram", theory::certify_gram, WithoutGil());
  m.def("certify_covariance", theory::certify_covariance, WithoutGil());
  m.def("certify_mean", theory::certify_mean, WithoutGil());
  m.def(
      "energy_bounds",
      [](const Rows& x, const Settings& settings, std::optional<Index> n_components, bool center,
         Unset kurtosis, Unset s4, double epsilon, const Resources& resources) {
        theory::BoundsOptions options{
            options_from<FeatureOptions>(settings), n_components, center, kurtosis, s4, epsilon};
        options.features.resources = resources;
        const theory::EnergyBounds bounds = theory::energy_bounds(x, options);
        return std::tuple(bounds.estimate, bounds.lower, bounds.upper, bounds.directions,
                          bounds.report.to_json());
      },
      WithoutGil());
}

void bind_matrix_estimates(nb::module_& m) {
  m.def(
      "least_norm_operator",
      [](const CertifiedEnergy& energy, Unset net_radius, const std::optional<RowMatrix>& directions,
         Index max_directions, std::uint64_t seed, const Resources& resources) {
        const theory::CertifiedOperator result =
            theory::least_norm_operator(energy, {net_radius, directions, max_directions, seed, resources});
        return std::tuple(result.matrix, result.positive_part, result.directions, result.net_radius,
                          result.report.to_json());
      },
      WithoutGil());
  m.def("least_norm_matrix", theory::least_norm_matrix, WithoutGil());
  nb::class_<theory::MeanOptions>(m, "MeanOptions").def(nb::init<double, int, std::uint64_t, Resources>());
  m.def("robust_mean", theory::robust_mean, WithoutGil());
  m.def("block_covariance", theory::block_covariance, WithoutGil());
}

void bind_rates(nb::module_& m) {
  nb::enum_<Norm>(m, "Norm").value("hilbert", Norm::hilbert).value("prediction", Norm::prediction);
  nb::class_<Regularity>(m, "Regularity")
      .def(nb::init<double, double, double, double>())
      .def("fields", [](const Regularity& regularity) {
        return std::tuple(regularity.smoothness, regularity.decay, regularity.radius, regularity.noise);
      });
  m.def("effective_dimension", theory::effective_dimension);
  m.def("fit_decay", [](const Values& eigenvalues, std::optional<Index> count) {
    const theory::Decay decay = theory::fit_decay(eigenvalues, count);
    return std::tuple(decay.decay, decay.scale);
  });
  m.def("a_priori_regularization", theory::a_priori_regularization);
  m.def("predicted_slope", theory::predicted_slope);
  m.def("predicted_error", theory::predicted_error);
  m.def("block_exponent", theory::block_exponent);
  m.def("max_blocks", theory::max_blocks);
  m.def("filter_constants", [](const Settings& filter) {
    const theory::FilterConstants constants = theory::filter_constants(filter_from(filter));
    return std::tuple(constants.gain_bound, constants.inverse_bound, constants.qualification);
  });
  m.def("residual_bound", [](const Settings& filter, double power) {
    return theory::residual_bound(filter_from(filter), power);
  });
  m.def("bernstein_bound", theory::bernstein_bound);
  m.def("effective_sample_size", theory::effective_sample_size);
  m.def("caponnetto_de_vito_bounds", [](Index n_rows, const Values& eigenvalues, double regularization,
                                        double noise, double target_bound, double confidence) {
    const theory::WhitenedDeviations bounds = theory::caponnetto_de_vito_bounds(
        n_rows, eigenvalues, regularization, noise, target_bound, confidence);
    return std::tuple(bounds.cross_moment, bounds.gram);
  });
}

void bind_problems(nb::module_& m) {
  nb::enum_<theory::NoiseLaw>(m, "NoiseLaw")
      .value("gaussian", theory::NoiseLaw::gaussian)
      .value("student", theory::NoiseLaw::student)
      .value("lognormal", theory::NoiseLaw::lognormal);
  nb::enum_<theory::Signal>(m, "Signal")
      .value("rough", theory::Signal::rough)
      .value("supersmooth", theory::Signal::supersmooth);
  nb::class_<SyntheticOptions>(m, "SyntheticOptions")
      .def(nb::init<Index, theory::NoiseLaw, double, double>());
  nb::class_<SyntheticProblem>(m, "SyntheticProblem")
      .def(nb::init<const Regularity&, const SyntheticOptions&>())
      .def(nb::init<theory::Signal, double, const SyntheticOptions&>())
      .def("regularity", &SyntheticProblem::regularity)
      .def("eigenvalues", &SyntheticProblem::eigenvalues, kView)
      .def("coefficients", &SyntheticProblem::coefficients, kView)
      .def("features", &SyntheticProblem::features, WithoutGil())
      .def("target", &SyntheticProblem::target, WithoutGil())
      .def("error", &SyntheticProblem::error)
      .def(
          "sample",
          [](const SyntheticProblem& problem, Index n_rows, std::uint64_t seed) {
            const theory::SyntheticSample sample = problem.sample(n_rows, seed);
            return std::tuple(sample.x, sample.y);
          },
          WithoutGil())
      .def(
          "error_path",
          [](const SyntheticProblem& problem, const Values& x, const Values& y, const Settings& filter,
             const Values& regularization, Norm norm) {
            const theory::ErrorPath path =
                problem.error_path({x, y}, filter_from(filter), regularization, norm);
            return std::tuple(path.total, path.approximation, path.noise);
          },
          WithoutGil());
  m.def(
      "measure_rate",
      [](const SyntheticProblem& problem, const Settings& filter, Norm norm, const std::vector<Index>& sizes,
         int repeats, std::uint64_t seed, const Settings& robustness, const Resources& resources) {
        const auto robust = options_from<RegressionOptions>(robustness);
        const theory::MeasuredRate rate =
            theory::measure_rate(problem, filter_from(filter), norm,
                                 {sizes, repeats, seed, resources, robust.method, robust.contamination});
        return std::tuple(rate.sizes, rate.regularization, rate.error, rate.slope);
      },
      WithoutGil());
}

}  // namespace

void bind_theory(nb::module_& m) {
  bind_certificate(m);
  bind_certified(m);
  bind_matrix_estimates(m);
  bind_rates(m);
  bind_problems(m);
}

}  // namespace gramian::python
