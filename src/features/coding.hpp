// How a table's columns become the inputs of a learned kernel: first its numbers, each through a warp; then
// its categories, as their codes; then, for each column that had gaps in training, whether the cell is one.
// The cycles of its dates count as further columns, after the last.
#pragma once

#include <array>
#include <vector>

#include "core/sample.hpp"
#include "gramian/dependence.hpp"

namespace gramian::detail {

// With z = asinh((x - centre) / spread) / asinh_unit and t = (x - centre) / linear_unit,
//
//     u = z + b_0 (t - z) + sum_k b_k S((z - knot_k) / width_k),    S(v) = v / (2 sqrt(1 + v^2))
//
// So a skewed column starts out logarithmic, b_0 straightens it, and each other bend stretches a part of its
// range. Beyond `low` and `high` it is constant: the data say nothing of what happens there.
struct Warp {
  static constexpr Index kKnots = 8;
  static constexpr Index kBends = kKnots + 1;
  using Bends = Eigen::Matrix<double, kBends, 1, Eigen::DontAlign>;

  double low = 0;
  double high = 0;
  double centre = 0;
  double spread = 1;
  double asinh_unit = 1;
  double linear_unit = 1;
  std::array<double, kKnots> knots{};
  std::array<double, kKnots> sharpness{};  // 1 / width, or 0 for a knot that is not in use
  Bends bends = Bends::Zero();

  // Without bends, for a column's values and its robust standard deviation. z and t have variance 1.
  [[nodiscard]] static Warp of_column(Vector values, double scale);
  // A straight one with far ends, so that a trend in time goes on.
  [[nodiscard]] static Warp of_time(const Vector& values);
  [[nodiscard]] double z(double x) const;
  // x less the centre, over the range of the training values.
  [[nodiscard]] double share_of_range(double x) const;
  [[nodiscard]] double robust_scale() const;
  // What each bend multiplies.
  [[nodiscard]] Bends basis(double x, double z) const;
  [[nodiscard]] double operator()(double x) const;
};

// The columns through which the Learned kernel models the dependence of rows.
struct EffectColumns {
  std::optional<Index> group{};
  std::optional<Index> time{};
  RowList dates{};

  [[nodiscard]] bool models_dependence() const { return group || time; }
  [[nodiscard]] bool has_trend() const { return time || !dates.empty(); }
};

struct ColumnCoding {
  RowList numeric;  // the table's columns of each kind; a constant one is left out
  RowList categorical;
  RowList gappy;
  std::vector<Warp> warps;  // one for each numeric column
  // For an additive model: the codes of each categorical column that have a feature, increasing.
  std::vector<std::vector<double>> levels{};
  std::vector<std::pair<Index, Cycle>> cycles{};  // each with its column of dates

  // Without bends or levels. `filled` is x with its numeric gaps imputed.
  [[nodiscard]] static ColumnCoding of_table(const Rows& x, const Rows& filled, const RowList& categorical,
                                             const EffectColumns& effects);
  [[nodiscard]] static double code_of(double cell);

  [[nodiscard]] Index size() const {
    return std::ssize(numeric) + std::ssize(categorical) + std::ssize(gappy);
  }
  // That of a numeric or a categorical column, unless it was left out.
  [[nodiscard]] std::optional<Index> input_of(std::optional<Index> column) const;
  // Those among the table's own columns.
  [[nodiscard]] RowList own_categorical(Index width) const;
  [[nodiscard]] RowMatrix with_cycles(const Rows& filled) const;
  [[nodiscard]] RowMatrix inputs(const Rows& x, const Rows& filled) const;
};

// The features of a stored additive model: see additive.cpp.
[[nodiscard]] Index additive_size(const ColumnCoding& coding);
void additive_features(const ColumnCoding& coding, const Rows& x, const Rows& filled, Eigen::Ref<Matrix> out);

}  // namespace gramian::detail
