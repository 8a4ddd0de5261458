// gramian._core: the C++ API as it stands. Arrays are read in place, and results are handed over uncopied.
#include "gramian/gramian.hpp"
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

void bind_options(nb::module_& m) {
  nb::class_<Resources>(m, "Resources").doc() = "The memory, threads and progress callback of one call.";
  m.def("resources", resources_for, nb::arg("settings"), nb::arg("progress") = nb::none());

  // A Python function gets its own copy of the rows, since it may keep them or write to them.
  nb::class_<CustomKernel>(m, "CustomKernel")
      .def("__init__", [](CustomKernel* self, const std::function<Matrix(RowMatrix, RowMatrix)>& tile) {
        new (self) CustomKernel{.tile = tile};
      });
  nb::class_<CustomFilter>(m, "CustomFilter")
      .def("__init__", [](CustomFilter* self, const std::function<Vector(Vector, double)>& values) {
        new (self) CustomFilter{.values = values};
      });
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
      [](const Settings& settings, const Rows& a, const Rows& b, const Resources& resources) {
        return kernel_matrix(kernel_from(settings), a, b, resources);
      },
      WithoutGil());
  m.def("filter_values", [](const Settings& settings, const Values& eigenvalues, double regularization) {
    return filter_values(filter_from(settings), eigenvalues, regularization);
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
  bind_models(m);
  bind_theory(m);
}
