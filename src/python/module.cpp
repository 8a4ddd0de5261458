// gramian._core: the C++ API as it stands. Arrays are read in place, and results are handed over uncopied.
#include "python/bindings.hpp"

namespace gramian::python {
namespace {

void translate_errors(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Cancelled&) {
    PyErr_SetNone(PyExc_KeyboardInterrupt);
  } catch (const MemoryLimitError& error) {
    PyErr_Format(PyExc_MemoryError, "%s", error.what());
  } catch (const Error& error) {
    PyErr_Format(PyExc_ValueError, "%s", error.what());
  }
}

void bind_functions(nb::module_& m) {
  m.def("platform", [] {
    const Platform here = platform();
    return std::tuple(here.version, here.simd, here.blas_core, here.threads, here.memory);
  });
  m.def(
      "psi", [](const Values& t) -> Vector { return t.unaryExpr(&psi); }, WithoutGil());
  m.def("energy", energy, WithoutGil());
  m.def("tuned_energy", tuned_energy, WithoutGil());
  m.def("directional_energy", directional_energy, WithoutGil());
  m.def("polarize", polarize, WithoutGil());
  m.def(
      "kernel_matrix",
      [](const Settings& settings, const AnyRows& a, const AnyRows& b, const Resources& resources) {
        return kernel_matrix(kernel_from(settings), a, b, resources);
      },
      WithoutGil());
  m.def(
      "eigenpairs",
      [](const Columns& symmetric, std::optional<Index> count, const Resources& resources) {
        Spectrum pairs = eigenpairs(symmetric, count, resources);
        return std::pair(std::move(pairs.values), std::move(pairs.vectors));
      },
      WithoutGil(), nb::arg(), nb::arg().none(), nb::arg());
  m.def("nonlinear_shrinkage", nonlinear_shrinkage, WithoutGil());
  m.def("filter_path",
        [](const Settings& settings, const Values& eigenvalues, const Values& regularizations) {
          return filter_path(filter_from(settings), eigenvalues, regularizations);
        });
  m.def("filter_values_after", [](const Settings& settings, const Values& eigenvalues, std::int64_t steps) {
    return filter_values_after(filter_from(settings), eigenvalues, steps);
  });
}

}  // namespace
}  // namespace gramian::python

NB_MODULE(_core, m) {  // NOLINT(performance-unnecessary-value-param): nanobind's own signature
  using namespace gramian::python;
  // A model keeps its Python kernel alive, and the collector cannot see a cycle through it at exit.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_errors);
  bind_options(m);
  bind_functions(m);
  bind_tables(m);
  bind_models(m);
  bind_model_file(m);
  bind_partial_fit(m);
  bind_theory(m);
}
