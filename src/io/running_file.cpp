// A running fit as bytes: the length of a model file of its projection, that file, and then its sums and rows
// in a second container.
#include <cstring>

#include "data/sparse.hpp"
#include "gramian/model_file.hpp"
#include "io/safetensors.hpp"
#include "models/running/running.hpp"

namespace gramian {
namespace {

template <class File, class Rows>
void transfer_reservoir(File& file, const std::string& name, Rows& reservoir) {
  file.array(name + ".beside", reservoir.beside);
  file.array(name + ".weights", reservoir.weights);
  file.array(name + ".priorities", reservoir.priorities);
  file.array(name + ".threshold", reservoir.threshold);
}

// What version 2 lacks.
template <class File, class State>
void transfer_history(File& file, State& state) {
  transfer_reservoir(file, "doubted", state.doubted);
  file.array("forgone", state.forgone);
  file.array("balance", state.balance);
  file.array("projected_rows", state.projected_rows);
  file.array("lost_energy", state.lost_energy);
}

template <class File, class State>
void transfer_sums(File& file, State& state) {
  file.array("rows", state.rows);
  file.array("set_aside", state.set_aside);
  file.array("weight", state.weight);
  file.array("squared_weight", state.squared_weight);
  file.array("origin", state.units.origin);
  file.array("unit", state.units.unit);
  transfer_reservoir(file, "reservoir", state.reservoir);
  for (std::size_t g = 0; g < state.moments.size(); ++g) {
    const auto name = [g](const char* part) { return fmt::format("moments.{}.{}", g, part); };
    file.array(name("weight"), state.moments[g].weight);
    file.array(name("mean"), state.moments[g].mean);
    file.array(name("second"), state.moments[g].second);
    file.array(name("root"), state.moments[g].root);
    file.array(name("noise"), state.moments[g].noise);
  }
}

void write_rows(detail::TensorWriter& file, const std::string& name, const AnyRows& x) {
  file.keep(x.is_sparse() ? name + ".sparse" : name,
            x.is_sparse() ? detail::as_pairs(x) : detail::to_dense(x));
}

AnyRows read_rows(const detail::TensorReader& file, const std::string& name, Index columns) {
  if (file.has_array(name)) return file.read<RowMatrix>(name);
  return detail::from_pairs(file.read<RowMatrix>(name + ".sparse"), columns);
}

bool has_shape(const detail::Reservoir& kept, Index columns, Index beside) {
  const Index rows = kept.x.rows();
  return kept.beside.rows() == rows && kept.weights.size() == rows && kept.priorities.size() == rows &&
         (rows == 0 || (kept.x.cols() == columns && kept.beside.cols() == beside));
}

bool is_consistent(const RunningFit::State& state) {
  const detail::Reservoir& past = state.reservoir;
  const Index rank = state.features.rank();
  const Index targets = state.units.unit.size();
  Index found = 0;
  for (const detail::Moments& moments : state.moments) {
    const Index size = moments.mean.size();
    if (size < rank || moments.second.rows() != size || moments.second.cols() != size) return false;
    if (moments.root.size() > 0 && moments.root.cols() != size) return false;
    found += size - rank;
  }
  return !state.moments.empty() && found == targets && state.units.origin.size() == targets &&
         state.rows >= 1 && past.x.rows() > 0 && has_shape(past, state.features.n_columns(), targets + 1) &&
         has_shape(state.doubted, past.x.cols(), 1) && (targets == 0 || state.doubted.x.rows() == 0) &&
         (state.balance.size() == 0 || (state.balance.rows() == 2 && state.balance.cols() == targets)) &&
         (state.forgone.size() == 0 || state.forgone.cols() == targets) && past.capacity >= past.x.rows() &&
         (state.extremes.rows() == 0 || state.extremes.cols() == past.x.cols());
}

}  // namespace

std::string running_fit_to_bytes(const RunningFit& running) {
  if (!running.state) throw OptionError("this running fit has had no batch");
  const RunningFit::State& state = *running.state;
  const std::string features = model_to_bytes({state.features});
  const std::uint64_t length = features.size();
  std::string bytes = std::string(reinterpret_cast<const char*>(&length), sizeof length) + features;

  detail::TensorWriter file;
  Vector kind(3);
  kind << static_cast<double>(state.task), state.centred ? 1 : 0,
      static_cast<double>(state.reservoir.capacity);
  file.array("kind", kind);
  transfer_sums(file, state);
  transfer_history(file, state);
  write_rows(file, "doubted.x", state.doubted.x);
  write_rows(file, "reservoir.x", state.reservoir.x);
  write_rows(file, "extremes", state.extremes);
  file.write([&](std::string_view part) { bytes += part; });
  return bytes;
}

RunningFit running_fit_from_bytes(std::string_view bytes, const std::vector<CustomKernel>& custom_kernels,
                                  const FeatureFunction& features) {
  const auto expect = [](bool holds) {
    if (!holds) throw DataError("these bytes are not those of a running fit");
  };
  std::uint64_t length = 0;
  expect(bytes.size() >= sizeof length);
  std::memcpy(&length, bytes.data(), sizeof length);
  bytes.remove_prefix(sizeof length);
  expect(length <= bytes.size());
  const StoredModel stored = model_from_bytes(bytes.substr(0, length), custom_kernels, features);
  const detail::TensorReader file(bytes.substr(length));
  const auto kind = file.read<Vector>("kind");
  expect(std::holds_alternative<KernelFeatures>(stored.model) && kind.size() == 3 &&
         (kind.array() >= 0 && kind.array() < 1e9).all());

  RunningFit::State state{std::get<KernelFeatures>(stored.model),
                          static_cast<detail::Task>(static_cast<int>(kind(0))),
                          kind(1) > 0,
                          {static_cast<Index>(kind(2))}};
  while (file.has_array(fmt::format("moments.{}.weight", state.moments.size()))) state.moments.emplace_back();
  transfer_sums(file, state);
  state.reservoir.x = read_rows(file, "reservoir.x", state.features.n_columns());
  state.extremes = read_rows(file, "extremes", state.features.n_columns());
  if (file.has_array("forgone")) {
    transfer_history(file, state);
    state.doubted.x = read_rows(file, "doubted.x", state.features.n_columns());
  } else {  // its projection was final, and only the report says what that lost
    const Report& report = state.features.report();
    state.projected_rows = kind(2);
    state.lost_energy = report.contains("lost_energy") ? report.number("lost_energy") : 0;
  }
  expect(is_consistent(state));
  return {std::make_shared<const RunningFit::State>(std::move(state))};
}

}  // namespace gramian
