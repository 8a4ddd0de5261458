// The function from rows to coordinates that every fitted model holds:
//
//     x -> cells repaired -> (x - shift) / scale -> subspace, function or learned coding -> raw features
//       -> times L^-T -> times mixing
//
// Each step but the raw features may be absent. A model multiplies its components or coefficients into the
// mixing matrix, so that prediction costs one kernel tile and one thin product.
#pragma once

#include <memory>
#include <vector>

#include "cells/cell_model.hpp"
#include "data/rows.hpp"
#include "features/coding.hpp"
#include "features/patches.hpp"
#include "gramian/projection.hpp"

namespace gramian::detail {

// The steps as far as the kernel's inputs.
struct InputSteps {
  Kernel kernel;                           // with every gamma set
  std::shared_ptr<const CellModel> cells;  // if either of the next two holds
  bool fills_gaps = false;                 // or else a gap is an error
  bool repairs_cells = false;              // the wild ones too
  Vector shift;                            // one for each input column, or empty
  Vector scale;                            // one positive divisor for each input column

  // A basis of curves, or a subspace; both are d x b, or both empty. Coefficients are x analysis, and the
  // smoothed curve is coefficients synthesis'. The linear kernel sees the coefficients, the others the
  // smoothed curve.
  Matrix analysis;
  Matrix synthesis;
  // Or a user's features, which the kernel then sees.
  FeatureFunction function;
  Index function_size = 0;
  // Or the inputs of a learned kernel, from columns that are neither shifted nor scaled.
  std::shared_ptr<const ColumnCoding> coding;
};

// And as far as the raw features.
struct RawFeatures : InputSteps {
  enum class Raw {
    columns,    // the inputs themselves: the linear kernel
    landmarks,  // k(x, landmarks), or the `landmark_rows` columns of a precomputed kernel
    fourier,    // cos(2 pi (x . frequencies + phases)) times `amplitude`
    additive,   // see additive.cpp
    patches,    // too many to spell out, so only a map that mixes them can be applied
  };

  Raw raw = Raw::columns;
  RowMatrix landmarks;               // m x d, already scaled; empty for a precomputed kernel
  AnyRows sparse_landmarks;          // in their place, after a fit to wide sparse rows
  std::vector<Index> landmark_rows;  // m columns of a precomputed kernel; else empty
  RowMatrix frequencies;             // m x d
  Vector phases;                     // m
  double amplitude = 1;
  std::shared_ptr<const Patches> patches;
};

struct FeatureMap : RawFeatures {
  Matrix cholesky;  // m x m lower triangular L with K(landmarks, landmarks) = L L', or empty
  Matrix mixing;    // m x k, or 0 x 0

  [[nodiscard]] Index n_columns() const { return scale.size(); }
  // The width of kernel_inputs().
  [[nodiscard]] Index input_size() const;
  [[nodiscard]] Index raw_size() const;
  [[nodiscard]] bool is_mixed() const { return mixing.rows() > 0 || mixing.cols() > 0; }
  [[nodiscard]] Index rank() const { return is_mixed() ? mixing.cols() : raw_size(); }
  // Whether the raw features are the scaled columns, one for one.
  [[nodiscard]] bool keeps_columns() const {
    return raw == Raw::columns && analysis.size() == 0 && function_size == 0 && !coding;
  }
  // How many rows to map at once, for their features to stay in the cache.
  [[nodiscard]] Index block_rows() const;

  // The landmarks, however they are stored.
  [[nodiscard]] AnyRows landmark_points() const {
    return sparse_landmarks.is_sparse() ? sparse_landmarks : AnyRows(landmarks);
  }
  void set_landmarks(const AnyRows& points);
  void set_patches(Patches local);

  // With missing cells filled in, and wild ones repaired if the map does that.
  [[nodiscard]] RowMatrix repaired(const AnyRows& x) const;
  // Checks a user's rows. How much each of their cells counts, from 0 to 1.
  [[nodiscard]] RowMatrix cell_weights(const AnyRows& x) const;
  // The rows as the kernel sees them.
  [[nodiscard]] RowMatrix kernel_inputs(const AnyRows& x) const;
  // The same, but wide sparse rows stay sparse if every step allows it.
  [[nodiscard]] AnyRows stored_inputs(const AnyRows& x) const;
  // The next two take one block of rows, on one thread.
  void raw_features(const AnyRows& x, Eigen::Ref<Matrix> out) const;
  void coordinates(const AnyRows& x, Eigen::Ref<Matrix> out) const;
  // Throws DataError unless a user's rows suit the map.
  void check_rows(const AnyRows& x) const;
  // Checks any number of a user's rows, and maps them on all threads.
  [[nodiscard]] Matrix apply(const AnyRows& x) const;

  // Coefficients on the coordinates (k x c) as coefficients on the raw features (m x c).
  [[nodiscard]] Matrix to_raw(const Columns& coefficients) const;
  // Sums of raw features (m x c) as sums of coordinates (k x c).
  [[nodiscard]] Matrix from_raw(Matrix sums) const;
  // The same, but for wild cells, which it takes as they are.
  [[nodiscard]] FeatureMap as_given() const;
  // Its InputSteps alone.
  [[nodiscard]] FeatureMap base() const;
  // The map whose outputs are this one's times `coefficients`.
  [[nodiscard]] FeatureMap then(const Columns& coefficients) const;
  // For the linear kernel on sparse landmarks: the same outputs from the columns themselves.
  [[nodiscard]] FeatureMap on_columns() const;
  // For the linear kernel: the d x k matrix that takes rows, or a user's features of them, to outputs.
  [[nodiscard]] Matrix linear_form() const;
};

}  // namespace gramian::detail
