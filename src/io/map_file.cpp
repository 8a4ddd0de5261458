#include "io/map_file.hpp"

#include <array>

#include "data/sparse.hpp"
#include "io/arrays.hpp"
#include "io/cell_file.hpp"
#include "io/metadata.hpp"
#include "kernel/learned.hpp"

namespace gramian::detail {
namespace {

// In the order of FeatureMap::Raw.
constexpr std::array<std::string_view, 5> kRawFeatureKinds{"columns", "landmarks", "fourier", "additive",
                                                           "patches"};
constexpr Index kCycles = 3;
constexpr Index kWarpNumbers = 6 + 2 * Warp::kKnots + Warp::kBends;

// Which of these are in use, and so their shapes, depends on the whole map: see check_map().
void transfer_steps(auto& file, MaybeConst<FeatureMap> auto& map) {
  transfer_finite(file, "map.scale", map.scale, kAnyExtent);
  if (is_stored(file, "map.shift", map.shift)) transfer_finite(file, "map.shift", map.shift, map.n_columns());
  file.array("map.analysis", map.analysis);
  file.array("map.synthesis", map.synthesis);
  file.array("map.landmarks", map.landmarks);
  file.array("map.frequencies", map.frequencies);
  file.array("map.phases", map.phases);
  file.array("map.amplitude", map.amplitude);
  file.array("map.cholesky", map.cholesky);
  file.array("map.mixing", map.mixing);
}

void transfer_patches(auto& file, MaybeConst<Patches> auto& patches) {
  file.array("patches.scales", patches.places.scales);
  file.array("patches.splits", patches.tree.splits);
  file.array("patches.points", patches.points);
  file.array("patches.members", patches.members);
  file.array("patches.ends", patches.ends);
}

void check_patches(const Patches& patches, const FeatureMap& map) {
  expect(places_under(map.kernel, map.input_size()).scales.size() == map.input_size() && map.is_mixed() &&
             map.cholesky.size() == 0,
         "its patches do not suit the rest");
  expect_finite("patches.points", patches.points, kAnyExtent, map.input_size());
  expect_finite("patches.scales", patches.places.scales, map.input_size());
  expect(patches.tree.is_sound(map.input_size()), "its patches have no tree");
  expect_finite("patches.ends", patches.ends, patches.tree.leaves());
  const auto are_below = [](const Vector& numbers, Index end) {
    return std::ranges::all_of(numbers, [&](double each) { return is_index(each, end); });
  };
  expect(are_below(patches.members, patches.points.rows()) &&
             are_below(patches.ends, patches.members.size() + 1) && std::ranges::is_sorted(patches.ends),
         "a patch's members are out of range");
}

void check_raw_features(const FeatureMap& map) {
  if (map.raw == FeatureMap::Raw::columns || map.raw == FeatureMap::Raw::patches) return;
  if (map.raw == FeatureMap::Raw::additive) {
    expect(map.coding && map.coding->cycles.empty() &&
               map.coding->levels.size() == map.coding->categorical.size(),
           "the additive model lacks its coding");
  } else if (map.raw == FeatureMap::Raw::fourier) {
    expect_finite("frequencies", map.frequencies, kAnyExtent, map.input_size());
    expect_finite("phases", map.phases, map.frequencies.rows());
    expect(std::isfinite(map.amplitude), "\"amplitude\" is not finite");
  } else if (map.kernel.is<Precomputed>()) {
    expect(map.landmarks.rows() == 0, "a precomputed kernel has no landmark points");
  } else {
    expect(map.landmark_rows.empty(), "only a precomputed kernel has landmark rows");
    if (map.sparse_landmarks.is_sparse()) {
      expect(map.landmarks.size() == 0 && map.input_size() == map.n_columns(),
             "its sparse landmarks do not suit the rest");
      check_cells(map.sparse_landmarks, "a landmark");
    }
    if (map.landmarks.rows() > 0) expect_finite("landmarks", map.landmarks, kAnyExtent, map.input_size());
  }
}

void check_map(const FeatureMap& map) {
  const Index d = map.n_columns();
  expect(d > 0, "it has no input columns");
  expect(map.scale.minCoeff() > 0, "\"scale\" is not positive");
  if (map.analysis.cols() > 0 || map.synthesis.cols() > 0) {
    expect_finite("analysis", map.analysis, d, kAnyExtent);
    expect_finite("synthesis", map.synthesis, d, map.analysis.cols());
  }
  if (const Learned* learned = learned_of(map.kernel)) {
    expect(learned->weights.rows() == map.input_size(), "the learned kernel does not suit the inputs");
  }
  check_raw_features(map);
  const Index m = map.raw_size();
  if (map.cholesky.rows() > 0 || map.cholesky.cols() > 0) {
    expect_finite("cholesky", map.cholesky, m, m);
    expect(map.cholesky.diagonal().minCoeff() > 0, "\"cholesky\" is singular");
  }
  if (map.is_mixed()) expect_finite("mixing", map.mixing, m, kAnyExtent);
}

// In the order of a row of the file.
std::vector<double*> numbers_of(Warp& warp) {
  std::vector numbers{&warp.low, &warp.high, &warp.centre, &warp.spread, &warp.asinh_unit, &warp.linear_unit};
  for (double& each : warp.knots) numbers.push_back(&each);
  for (double& each : warp.sharpness) numbers.push_back(&each);
  for (double& each : warp.bends) numbers.push_back(&each);
  return numbers;
}

void write_coding(const ColumnCoding& coding, TensorWriter& file) {
  file.keep("coding.numeric", row_of_list(coding.numeric));
  file.keep("coding.categorical", row_of_list(coding.categorical));
  file.keep("coding.gappy", row_of_list(coding.gappy));
  for (std::size_t j = 0; j < coding.levels.size(); ++j) {
    file.keep(fmt::format("coding.levels.{}", j), row_of_list(coding.levels[j]));
  }
  std::vector<double> cycles;
  for (const auto& [column, cycle] : coding.cycles) {
    cycles.push_back(static_cast<double>(kCycles * column + static_cast<Index>(cycle)));
  }
  if (!cycles.empty()) file.keep("coding.cycles", row_of_list(cycles));
  RowMatrix warps(std::ssize(coding.warps), kWarpNumbers);
  double* next = warps.data();
  for (Warp warp : coding.warps) {
    for (const double* number : numbers_of(warp)) *next++ = *number;
  }
  file.keep("coding.warps", std::move(warps));
}

ColumnCoding read_coding(const TensorReader& file, Index width) {
  ColumnCoding coding;
  coding.gappy = read_columns<RowMatrix>(file, "coding.gappy", width);
  for (const Index each : file.has_array("coding.cycles")
                              ? read_columns<RowMatrix>(file, "coding.cycles", kCycles * width)
                              : RowList()) {
    coding.cycles.emplace_back(each / kCycles, static_cast<Cycle>(each % kCycles));
  }
  const Index with_cycles = coding.with_cycles(RowMatrix(0, width)).cols();
  coding.numeric = read_columns<RowMatrix>(file, "coding.numeric", with_cycles);
  coding.categorical = read_columns<RowMatrix>(file, "coding.categorical", with_cycles);
  for (std::size_t j = 0; j < coding.categorical.size() && file.has_array("coding.levels.0"); ++j) {
    const auto levels = file.read<RowMatrix>(fmt::format("coding.levels.{}", j));
    coding.levels.emplace_back(levels.data(), levels.data() + levels.size());
    expect(levels.allFinite() && std::ranges::is_sorted(coding.levels.back()),
           "a category's levels are not in order");
  }
  RowMatrix warps;
  transfer_finite(file, "coding.warps", warps, std::ssize(coding.numeric), kWarpNumbers);
  for (const auto row : warps.rowwise()) {
    Warp& warp = coding.warps.emplace_back();
    for (Index k = 0; double* number : numbers_of(warp)) *number = row(k++);
    expect(warp.low <= warp.high && std::min({warp.spread, warp.asinh_unit, warp.linear_unit}) > 0,
           "a warp has no range or no unit");
  }
  return coding;
}

void read_function(const TensorReader& file, const FeatureFunction& function, FeatureMap& map) {
  if (file.has_array("map.function_size") != static_cast<bool>(function)) {
    throw OptionError(
        function ? "a feature function was given, but the model has none"
                 : "the model's projection is a feature function: a model file holds no code, so it must "
                   "be passed in when it is loaded");
  }
  if (!function) return;
  const auto size = file.read<double>("map.function_size");
  expect(size >= 1 && size < 0x1p31 && size == std::floor(size), "its number of features is not a count");
  map.function = function;
  map.function_size = static_cast<Index>(size);
}

}  // namespace

void write_map(const FeatureMap& map, TensorWriter& file) {
  transfer_steps(file, map);
  check_map(map);
  const std::string kernel = kernel_to_json(map.kernel);
  check_json_limits(kernel, kMaxModelHeaderBytes);
  file.text("kernel", kernel);
  file.text("raw_features", std::string(kRawFeatureKinds.at(static_cast<std::size_t>(map.raw))));
  file.keep("map.landmark_rows", Vector(row_of_list(map.landmark_rows).transpose()));
  if (map.function) file.keep("map.function_size", static_cast<double>(map.function_size));
  if (map.cells) write_cells(map, file);
  if (map.sparse_landmarks.is_sparse()) file.keep("map.sparse_landmarks", as_pairs(map.sparse_landmarks));
  if (map.coding) write_coding(*map.coding, file);
  if (map.patches) transfer_patches(file, *map.patches);
}

FeatureMap read_map(const TensorReader& file, const UserCode& code) {
  FeatureMap map;
  transfer_steps(file, map);
  const Index d = map.n_columns();
  map.kernel = kernel_from_json(file.text("kernel"), code.kernels);
  const auto raw = std::ranges::find(kRawFeatureKinds, file.text("raw_features"));
  if (raw == kRawFeatureKinds.end()) throw DataError("its raw features are of an unknown kind");
  map.raw = static_cast<FeatureMap::Raw>(raw - kRawFeatureKinds.begin());
  map.landmark_rows = read_columns<Vector>(file, "map.landmark_rows", d);
  read_function(file, code.features, map);
  if (file.has_array("imputer.centre")) read_cells(file, map);
  if (file.has_array("map.sparse_landmarks")) {
    map.sparse_landmarks = from_pairs(file.read<RowMatrix>("map.sparse_landmarks"), d);
  }
  if (file.has_array("coding.warps")) map.coding = std::make_shared<const ColumnCoding>(read_coding(file, d));
  if (map.raw == FeatureMap::Raw::patches) {
    Patches patches;
    transfer_patches(file, patches);
    check_patches(patches, map);
    map.set_patches(std::move(patches));
  }
  check_map(map);
  return map;
}

}  // namespace gramian::detail
