#include "io/detector_file.hpp"

#include "io/arrays.hpp"

namespace gramian::detail {
namespace {

void transfer_positive(auto& file, const std::string& name, auto& values, Index size) {
  transfer_finite(file, name, values, size);
  expect((values.array() > 0).all(), fmt::format("\"{}\" is not positive", name));
}

void transfer_distance(auto& file, const std::string& part, MaybeConst<Mahalanobis> auto& law, Index size) {
  transfer_finite(file, part + "centre", law.centre, size);
  transfer_positive(file, part + "ridge", law.ridge, size);
  transfer_finite(file, part + "axes", law.axes, size, kAnyExtent);
  transfer_finite(file, part + "gains", law.gains, law.axes.cols());
}

void transfer_curves(auto& file, const std::string& part, MaybeConst<Curves> auto& curves, Index count) {
  transfer_finite(file, part + "knots", curves.knots, Curves::kKnots, count);
  transfer_finite(file, part + "values", curves.values, Curves::kKnots, count);
}

template <MaybeConst<TableFeatures> Features>
void transfer_features(auto& file, Features& features, Index width) {
  if constexpr (std::is_const_v<Features>) {
    file.keep("detector.numeric", row_of_list(features.numeric));
    file.keep("detector.categorical", row_of_list(features.categorical));
  } else {
    features.numeric = read_columns<RowMatrix>(file, "detector.numeric", width);
    features.categorical = read_columns<RowMatrix>(file, "detector.categorical", width);
  }
  const Index numbers = std::ssize(features.numeric);
  expect(numbers + std::ssize(features.categorical) == width, "the detector's columns are not the table's");
  transfer_finite(file, "detector.middle", features.middle, numbers);
  transfer_positive(file, "detector.spread", features.spread, numbers);
  transfer_curves(file, "detector.normal_scores.", features.normal_scores, numbers);
  transfer_finite(file, "detector.local_heights", features.local_heights, Curves::kKnots, numbers);
  transfer_finite(file, "detector.common_levels", features.common_levels, kAnyExtent, 3);
  transfer_finite(file, "detector.rarities", features.rarities, kAnyExtent, 4);
  const auto columns = features.common_levels.col(0).array();
  expect((columns >= 0 && columns < static_cast<double>(width)).all(), "a level's column is out of range");
  expect(features.rarities.rows() >= std::ssize(features.categorical), "a category has no rarities");
}

void transfer_parts(auto& file, MaybeConst<Detector> auto& detector, Index width) {
  transfer_features(file, detector.features, width);
  const TableFeatures& features = detector.features;
  transfer_finite(file, "detector.points", detector.known.points, kAnyExtent, features.for_neighbours().size);
  const Index m = detector.known.points.rows();
  expect(m > 0, "the detector has no rows");
  transfer_positive(file, "detector.counts", detector.known.counts, m);
  transfer_distance(file, "detector.core.", detector.core, features.for_core().size);
  transfer_finite(file, "detector.core.shares", detector.core.shares, m);
  transfer_distance(file, "detector.whole.", detector.whole, features.for_whole().size);
  transfer_finite(file, "detector.whole.shares", detector.whole.shares, m);
  transfer_curves(file, "detector.surprisals.", detector.surprisals, Detector::kDistances);
}

void transfer_parts(auto& file, MaybeConst<Detector11> auto& detector, Index width) {
  transfer_finite(file, "detector.rows", detector.rows, kAnyExtent, width);
  const Index m = detector.rows.rows();
  expect(m > 0, "the detector has no rows");
  transfer_positive(file, "detector.counts", detector.counts, m);
  transfer_finite(file, "detector.places", detector.places, m);
  transfer_finite(file, "detector.radii", detector.radii, m);
  transfer_finite(file, "detector.middle", detector.middle, width);
  transfer_distance(file, "detector.", detector.core, width);
  transfer_finite(file, "detector.core_shares", detector.core.shares, m);
  transfer_positive(file, "detector.units", detector.units, 3);
  file.array("detector.window", detector.window);
  file.array("detector.redundancy", detector.redundancy);
  expect(detector.window >= 0 && detector.window <= 1e9 && detector.redundancy >= 1,
         "the detector's window is not a count");
}

void transfer_parts(auto& file, MaybeConst<Relations> auto& relations, Index width) {
  transfer_distance(file, "relations.", relations.law, width);
  file.array("relations.limit", relations.limit);
  expect(relations.limit > 0, "the relations have no limit");
}

}  // namespace

void transfer_relations(TensorWriter& file, const std::optional<Relations>& relations, Index width) {
  if (relations) transfer_parts(file, *relations, width);
}

void transfer_relations(const TensorReader& file, std::optional<Relations>& relations, Index width) {
  if (file.has_array("relations.limit")) transfer_parts(file, relations.emplace(), width);
}

void transfer_detector(TensorWriter& file, const std::variant<Detector, Detector11>& detector, Index width) {
  std::visit([&](const auto& each) { transfer_parts(file, each, width); }, detector);
}

void transfer_detector(const TensorReader& file, std::variant<Detector, Detector11>& detector, Index width) {
  if (file.has_array("detector.radii")) detector.emplace<Detector11>();
  std::visit([&](auto& each) { transfer_parts(file, each, width); }, detector);
}

}  // namespace gramian::detail
