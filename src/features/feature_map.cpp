#include "features/feature_map.hpp"

#include <span>

#include "core/allocate.hpp"
#include "core/checks.hpp"
#include "core/context.hpp"
#include "data/sparse.hpp"
#include "kernel/evaluate.hpp"
#include "kernel/traits.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {

using linalg::Op;

namespace {

RowMatrix own_features(const FeatureMap& map, const Rows& x) {
  if (x.rows() == 0) return RowMatrix::Zero(0, map.function_size);
  RowMatrix features = map.function(x);
  if (features.rows() != x.rows() || features.cols() != map.function_size) {
    throw OptionError(
        fmt::format("projection: it returned a {} x {} matrix for {} rows; the model has {} features",
                    features.rows(), features.cols(), x.rows(), map.function_size));
  }
  if (!features.allFinite()) throw DataError("the projection's function returned NaN or infinity");
  check_domain(map.kernel, features, Vector::Ones(features.cols()));
  return features;
}

bool only_scales(const FeatureMap& map) {
  return !map.cells && map.shift.size() == 0 && map.analysis.size() == 0 && !map.function && !map.coding;
}

AnyRows scaled_sparse(const AnyRows& x, const Vector& scale) {
  if (x.is_sparse()) {
    const AnyRows::SparseView view = x.sparse();
    const std::span columns(view.innerIndexPtr() + view.outerIndexPtr()[0],
                            static_cast<std::size_t>(view.nonZeros()));
    if (std::ranges::all_of(columns, [&](int column) { return scale(column) == 1; })) return x;
  }
  return with_values(to_sparse(x), [&](Index, Index column, double value) { return value / scale(column); });
}

}  // namespace

Index FeatureMap::input_size() const {
  if (coding) return coding->size();
  if (function_size > 0) return function_size;
  return analysis.size() > 0 && kernel.is<Linear>() ? analysis.cols() : n_columns();
}

Index FeatureMap::raw_size() const {
  if (raw == Raw::columns) return input_size();
  if (raw == Raw::fourier) return frequencies.rows();
  if (raw == Raw::additive) return additive_size(*coding);
  if (raw == Raw::patches) return patches->feature_count();
  return kernel.is<Precomputed>() ? std::ssize(landmark_rows) : landmark_points().rows();
}

Index FeatureMap::block_rows() const {
  if (raw == Raw::patches) return 512;
  const Index width = std::max<Index>({raw_size(), sparse_landmarks.is_sparse() ? 0 : n_columns(), 1});
  return std::clamp<Index>((Index{1} << 19) / width, 32, 512) / 16 * 16;
}

void FeatureMap::set_landmarks(const AnyRows& points) {
  raw = Raw::landmarks;
  sparse_landmarks = points.is_sparse() ? own_copy(points) : AnyRows();
  landmarks = points.is_sparse() ? RowMatrix() : to_dense(points);
}

void FeatureMap::set_patches(Patches local) {
  raw = Raw::patches;
  local.survey(kernel);
  patches = std::make_shared<const Patches>(std::move(local));
}

AnyRows FeatureMap::stored_inputs(const AnyRows& x) const {
  const bool stays_sparse = is_wide_sparse(x) && only_scales(*this) && traits_of(kernel).takes_sparse;
  return stays_sparse ? scaled_sparse(x, scale) : kernel_inputs(x);
}

RowMatrix FeatureMap::repaired(const AnyRows& x) const {
  if (repairs_cells) return cells->repaired(to_dense(x));
  return fills_gaps ? cells->filled(to_dense(x)) : to_dense(x);
}

RowMatrix FeatureMap::cell_weights(const AnyRows& x) const {
  check_rows(x);
  require_memory(matrix_bytes(x.rows(), x.cols()), "a weight for each cell", "pass fewer rows at a time");
  return repairs_cells ? cells->weights(to_dense(x))
                       : RowMatrix((!to_dense(x).array().isNaN()).cast<double>());
}

RowMatrix FeatureMap::kernel_inputs(const AnyRows& x) const {
  RowMatrix scaled = repaired(x);
  if (coding) return coding->inputs(to_dense(x), scaled);
  if (shift.size() > 0) scaled.rowwise() -= shift.transpose();
  scaled.array().rowwise() /= scale.transpose().array();
  if (function) return own_features(*this, scaled);
  if (analysis.size() == 0) return scaled;
  const Matrix coefficients = linalg::transpose_times(scaled.transpose(), analysis);
  return kernel.is<Linear>() ? coefficients : linalg::times_transpose(coefficients, synthesis);
}

void FeatureMap::raw_features(const AnyRows& x, Eigen::Ref<Matrix> out) const {
  if (raw == Raw::columns) {
    out = kernel_inputs(x);
  } else if (raw == Raw::patches) {
    throw DataError("only a regression or a classifier can have patches");
  } else if (raw == Raw::additive) {
    additive_features(*coding, to_dense(x), repaired(x), out);
  } else if (raw == Raw::fourier) {
    evaluate_formula({.pairing = simd::Pairing::dot,
                      .profile = simd::Profile::wave,
                      .phases = phases.data(),
                      .amplitude = amplitude},
                     kernel_inputs(x), frequencies, out);
  } else if (kernel.is<Precomputed>()) {
    for (Index j = 0; j < out.cols(); ++j) out.col(j) = column_of(x, landmark_rows[j]);
  } else if (sparse_landmarks.is_sparse()) {
    evaluate_kernel(kernel, scaled_sparse(x, scale), sparse_landmarks, out);
  } else {
    evaluate_kernel(kernel, kernel_inputs(x), landmarks, out);
  }
}

void FeatureMap::coordinates(const AnyRows& x, Eigen::Ref<Matrix> out) const {
  if (is_wide_sparse(x) && raw == Raw::columns && only_scales(*this) && is_mixed() && cholesky.size() == 0) {
    out = sparse_times(scaled_sparse(x, scale), mixing);
    return;
  }
  if (raw == Raw::patches) {
    out = patches->times(kernel_inputs(x), mixing);
    return;
  }
  Matrix unmixed(is_mixed() ? x.rows() : 0, raw_size());
  Eigen::Ref<Matrix> features = is_mixed() ? Eigen::Ref<Matrix>(unmixed) : out;
  raw_features(x, features);
  if (cholesky.size() > 0) linalg::solve_lower_right(cholesky, features);
  if (is_mixed()) linalg::multiply_into(out, features, Op::plain, mixing, Op::plain);
}

void FeatureMap::check_rows(const AnyRows& x) const {
  if (x.cols() != n_columns()) {
    throw DataError(fmt::format("x has {} columns, but the model was fitted on {}{}", x.cols(), n_columns(),
                                kernel.is<Precomputed>() ? " rows, and needs the kernel against each" : ""));
  }
  check_cells(x, "x", fills_gaps);
  if (coding) check_codes(x, coding->own_categorical(x.cols()));
  if (!function) check_domain(kernel, x, scale);
}

Matrix FeatureMap::apply(const AnyRows& x) const {
  check_rows(x);
  require_memory(matrix_bytes(x.rows(), rank()), fmt::format("a result of {} x {}", x.rows(), rank()),
                 "pass fewer rows at a time");
  Matrix out = allocate(x.rows(), rank());
  parallel_ranges(x.rows(), block_rows(), [&](Range r) {
    coordinates(x.middleRows(r.begin, r.size), out.middleRows(r.begin, r.size));
    Context::report(static_cast<double>(r.begin) / static_cast<double>(x.rows()));
  });
  check_result(out, "the result");
  return out;
}

Matrix FeatureMap::to_raw(const Columns& coefficients) const {
  Matrix on_raw = is_mixed() ? linalg::times(mixing, coefficients) : Matrix(coefficients);
  if (cholesky.size() > 0) linalg::solve_lower(cholesky, Op::transposed, on_raw);
  return on_raw;
}

Matrix FeatureMap::from_raw(Matrix sums) const {
  if (cholesky.size() > 0) linalg::solve_lower(cholesky, Op::plain, sums);
  return is_mixed() ? linalg::transpose_times(mixing, sums) : sums;
}

FeatureMap FeatureMap::as_given() const {
  FeatureMap map = *this;
  map.repairs_cells = false;
  return map;
}

FeatureMap FeatureMap::base() const {
  FeatureMap first;
  static_cast<InputSteps&>(first) = *this;
  return first;
}

FeatureMap FeatureMap::then(const Columns& coefficients) const {
  return {RawFeatures(*this), Matrix(), to_raw(coefficients)};
}

FeatureMap FeatureMap::on_columns() const {
  // The model, its components and loadings, and a passing copy.
  require_memory(matrix_bytes(n_columns(), 4 * rank()),
                 fmt::format("{} directions in {} columns", rank(), n_columns()),
                 "give a smaller n_components, or fewer targets or columns");
  FeatureMap map = base();
  map.kernel = Linear{};
  map.mixing = sparse_times(transposed(sparse_landmarks), mixing);
  return map;
}

Matrix FeatureMap::linear_form() const {
  check_option(kernel.is<Linear>() && !coding, "kernel", coding ? "learned" : kernel.name(),
               "only the linear kernel has coefficients on the columns");
  Matrix form = to_raw(Matrix::Identity(rank(), rank()));
  if (function) return form;
  if (analysis.size() > 0) form = linalg::times(analysis, form);
  return scale.cwiseInverse().asDiagonal() * form;
}

}  // namespace gramian::detail
