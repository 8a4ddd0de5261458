// What each stage chose and measured. Stages only write here: what the next stage needs is in their typed
// results. The user's Report is rendered from it once, at the end of a fit.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gramian/report.hpp"
#include "gramian/types.hpp"

namespace gramian::detail {

// One value for each target; empty if the stage did not run.
using PerTarget = std::vector<double>;

struct KernelSummary {
  std::string name;
  std::vector<double> gammas;             // one for each kernel in a sum or product that has one
  std::vector<Report::Entry> parameters;  // the others, if the kernel stands alone
  std::vector<double> term_shares{};      // of a learned kernel's variance
};

struct BasisSummary {
  std::string name;
  Index rank;
  double lost_energy;
};

struct ProjectionSummary {
  std::string name;
  Index rank = 0;
  std::optional<double> lost_energy{};       // the mean share of a row's energy
  std::optional<double> kernel_error{};      // in its place, for Fourier features
  std::optional<Index> ritz_rank{};          // the size of the span in which PCA looked for its directions
  std::optional<double> eigenvalue_error{};  // relative, and estimated, where PCA was judged by it
  std::optional<Index> regions{};
};

struct StageSummary {
  std::optional<std::string> method{};
  std::optional<std::string> row_policy{};
  std::optional<std::string> estimator{};
  std::optional<double> epsilon{};
  std::optional<Index> updates{};
  std::optional<double> contamination{};
  std::optional<bool> center{};
  std::optional<bool> fit_intercept{};
  std::optional<Index> n_blocks{};
};

struct RowSummary {
  std::optional<Index> set_aside{};
  PerTarget robustness{};       // from 0, least squares, to 1, the M-estimate
  PerTarget bias_correction{};  // the share of the M-estimate's bias that was added back
  PerTarget residual_scale{};
};

struct EstimateSummary {
  std::optional<double> shrinkage{};
  std::optional<Index> n_factors{};
  std::optional<Index> cells_repaired{};
  std::optional<double> softness{};
  std::vector<double> plain_variance{};
  std::vector<double> zero_energy_columns{};
  std::optional<double> trace_ratio{};
  std::optional<double> eigenvalue_floor{};
};

struct FilterSummary {
  std::optional<std::string> selection{};
  std::optional<std::string> name{};
  PerTarget regularization{};
  PerTarget alpha{};
  std::vector<std::int64_t> steps{};
  PerTarget step_size{};
  std::optional<std::string> solver{};  // on the exact route
  std::optional<Index> solver_steps{};  // the most that any target took
};

struct LossSummary {
  std::optional<std::string> name{};
  std::optional<double> power{};
  std::vector<double> quantiles{};
  std::optional<double> total_exposure{};
  PerTarget dispersion{};
  PerTarget degrees_of_freedom{};
};

struct ClassSummary {
  std::optional<Index> count{};
  std::optional<double> held_out_error{};
  std::optional<double> wrong_labels{};  // their estimated share
};

struct AlarmSummary {
  std::optional<double> false_alarms{};
  std::vector<double> limits{};
};

struct GraphSummary {
  std::optional<Index> nodes{};
  std::optional<Index> neighbours{};
  std::optional<Index> components{};  // the connected ones
  std::optional<double> diffusion_time{};
  std::optional<Index> n_components{};
  std::optional<Index> n_clusters{};
  std::optional<Index> junk_rows{};
};

struct Remark {
  Warning warning;
  std::string topic;  // the message without its figures
};

struct Diagnostics {
  Index n_samples = 0;
  Index n_features = 0;
  std::optional<std::string> scale{};
  std::optional<Index> imputed_cells{};
  std::optional<double> wild_cells{};  // their share, if they are repaired
  std::optional<double> halflife{};
  std::optional<BasisSummary> basis{};
  std::optional<KernelSummary> kernel{};
  std::optional<ProjectionSummary> projection{};
  StageSummary stages{};
  RowSummary rows{};
  EstimateSummary estimate{};
  LossSummary loss{};
  ClassSummary classes{};
  GraphSummary graph{};
  FilterSummary filter{};
  std::optional<std::string> components_kept{};  // how their number came about, if it was not given
  std::vector<double> explained_variance{};
  std::optional<double> explained_share{};
  AlarmSummary alarms{};
  PerTarget held_out_loss{};
  std::optional<std::string> held_out_rows{};  // what it is of, if the rows are dependent
  PerTarget stretch_ratio{};                   // the loss of held-out stretches, over that of single rows
  PerTarget total_ratio{};
  std::optional<std::string> intervals{};  // where their residuals came from
  std::vector<std::string> notes{};
  std::vector<Remark> warnings{};

  // A topic is warned of once, with the figures that came first.
  void warn(Remark remark);
  template <class... Figures>
  void warn(Warning::Kind kind, fmt::format_string<const Figures&...> message, const Figures&... figures) {
#if FMT_VERSION >= 100000
    const fmt::string_view topic = message.get();
#else
    const fmt::string_view topic = message;
#endif
    warn({{kind, fmt::format(message, figures...)}, {topic.data(), topic.size()}});
  }
};

// Adds to `earlier`, the report of a projection that was fitted beforehand.
[[nodiscard]] Report render(const Diagnostics& diagnostics, Report earlier = {});

}  // namespace gramian::detail
