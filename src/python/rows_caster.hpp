// AnyRows from a C-ordered float64 or float32 array, or from a CSR matrix of float64 values and int32
// indices. All are read in place.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>

#include <algorithm>

#include "gramian/any_rows.hpp"

template <>
struct nanobind::detail::type_caster<gramian::AnyRows> {
  NB_TYPE_CASTER(gramian::AnyRows, const_name("typing.Any"))

  template <class Scalar>
  using Table = ndarray<const Scalar, ndim<2>, c_contig, device::cpu>;
  template <class Scalar>
  using List = ndarray<const Scalar, ndim<1>, c_contig, device::cpu>;

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    if (hasattr(source, "indptr")) return from_sparse(source);
    return from_dense<double>(source, false) || from_dense<float>(source, false) ||
           from_dense<double>(source, true);
  }

 private:
  template <class Scalar>
  bool from_dense(handle source, bool may_convert) noexcept {
    Table<Scalar> table;
    if (!try_cast(source, table, may_convert)) return false;
    const auto columns = static_cast<gramian::Index>(table.shape(1));
    value = gramian::AnyRows::DenseView<Scalar>(table.data(), static_cast<gramian::Index>(table.shape(0)),
                                                columns, Eigen::OuterStride<>(columns));
    kept_ = ndarray<ro>(table);
    return true;
  }

  bool from_sparse(handle source) noexcept {
    List<double> values;
    List<int> columns;
    List<int> starts;
    std::pair<gramian::Index, gramian::Index> shape;
    if (!try_cast(getattr(source, "data", none()), values, false) ||
        !try_cast(getattr(source, "indices", none()), columns, false) ||
        !try_cast(getattr(source, "indptr"), starts, false) ||
        !try_cast(getattr(source, "shape", none()), shape)) {
      return false;
    }
    const int* const first = starts.data();
    const auto [rows, width] = shape;
    if (static_cast<gramian::Index>(starts.size()) != rows + 1 || first[0] < 0 ||
        !std::is_sorted(first, first + rows + 1) ||
        static_cast<std::size_t>(first[rows]) > std::min(values.size(), columns.size())) {
      return false;
    }
    value = gramian::AnyRows::SparseView(rows, width, first[rows], first, columns.data(), values.data());
    return true;
  }

  ndarray<ro> kept_;
};
