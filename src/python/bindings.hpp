// What the files of the extension module share. They all need the same type casters.
#pragma once

#include <nanobind/eigen/dense.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "gramian/gramian.hpp"

#include "python/rows_caster.hpp"

namespace gramian::python {

namespace nb = nanobind;

// Every call that computes needs this: a Python kernel takes the GIL from the library's own threads.
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

// Arrays that a model stores are views of it.
inline constexpr auto kView = nb::rv_policy::reference_internal;

// All that a fit is told beside its rows.
struct Request {
  Settings settings;
  OwnStages own;
  std::optional<Vector> sample_weight;
  std::optional<Vector> groups{};
  std::optional<Vector> time{};
  std::optional<Index> time_column{};

  template <class Options>
  [[nodiscard]] Options options(const Resources& resources) const {
    auto read = options_from<Options>(settings, own);
    if constexpr (requires { read.sample_weight; }) read.sample_weight = sample_weight;
    if constexpr (requires { read.groups; }) read.groups = groups;
    if constexpr (requires { read.time; }) read.time = time;
    if constexpr (requires { read.time_column; }) read.time_column = time_column;
    read.resources = resources;
    return read;
  }
};

template <class Options = RegressionOptions>
Options options_for_table(const Schema& schema, const Request& request, const Resources& resources) {
  auto options = request.options<Options>(resources);
  options.categorical = schema.categorical();
  if constexpr (requires { options.dates; }) {
    options.dates = schema.dates();
    if (options.time_column > 0 && options.time_column < std::ssize(schema.columns)) {
      options.time_column = schema.position_of(*options.time_column);
    }
  }
  return options;
}

void bind_partial_fit(nb::module_& m);
void bind_options(nb::module_& m);
void bind_models(nb::module_& m);
void bind_tables(nb::module_& m);
void bind_model_file(nb::module_& m);
void bind_theory(nb::module_& m);

}  // namespace gramian::python
