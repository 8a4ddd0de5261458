// What each fitted model holds. What can be worked out again stays out of its file.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "features/feature_map.hpp"
#include "gram/factor_model.hpp"
#include "gramian/cells.hpp"
#include "gramian/classifier.hpp"
#include "gramian/gram.hpp"
#include "gramian/outliers.hpp"
#include "gramian/pca.hpp"
#include "gramian/spectral.hpp"
#include "graph/nodes.hpp"
#include "loss/calibration.hpp"
#include "models/pca/far_field.hpp"
#include "models/pca/preimages.hpp"
#include "models/solution_path.hpp"
#include "outliers/detector.hpp"
#include "outliers/relations.hpp"
#include "outliers/release_1_1.hpp"
#include "select/held_out_plan.hpp"
#include "solve/posterior.hpp"

namespace gramian {

struct KernelFeatures::State {
  detail::FeatureMap map;
  Report report;
};

struct CellRepair::State {
  detail::FeatureMap map;  // to the repaired columns
  Report report;
};

struct SpectralEmbedding::State {
  detail::FeatureMap map;  // to the repaired and scaled columns
  detail::GraphNodes nodes;
  Matrix
      functions;  // a row for each node: what it adds to the coordinates of a row that it is a neighbour of
  Vector eigenvalues;
  Matrix outputs{};  // of the training rows that this process holds; may have no rows
  Report report{};
};

struct SpectralClustering::State {
  detail::FeatureMap map;
  detail::GraphNodes nodes;
  Vector node_labels;
  Vector eigenvalues;
  Vector outputs{};
  Report report{};
};

struct OutlierDetector::State {
  detail::FeatureMap map;  // to the scaled columns
  std::variant<detail::Detector, detail::Detector11> detector;
  double limit = 0;
  Report report;
  std::optional<detail::Relations> relations{};  // after a fit with times
};

struct GramEstimate::State {
  detail::FeatureMap map;  // to k coordinates
  Matrix matrix;           // k x k
  Vector location;         // k
  Matrix whitening{};      // k x k; the precision is whitening whitening'
  Vector weights{};        // one for each training row that this process holds; may be empty
  Report report{};
  detail::FactorModel factors{};  // empty unless the matrix is one
};

struct KernelPca::State {
  detail::FeatureMap map;     // to r + 1 outputs: <phi(x), component j>, then <phi(x), centre>
  Vector offsets;             // r + 1: the same for the centre in place of phi(x)
  Vector variance;            // r
  Vector empirical_variance;  // r
  Vector filter_weights;      // r
  double total_weight = 0;    // n
  RowMatrix preimage_rows{};  // some training rows; none if a formula gives pre-images, or nothing can
  Vector weights{};           // one for each training row that this process holds; may be empty
  Report report{};
  bool keeps_all = false;  // nothing limited the number of components
  // A file from release 1.0 lacks the rest.
  double total_variance = 0;
  Vector limits{};          // of the score distance and the orthogonal distance
  Vector later_variance{};  // of further components, if the fit found them on its way
  std::optional<detail::FarField> far_field{};
  std::optional<detail::Relations> relations{};  // of the kernel's inputs, after a fit with times
  std::shared_ptr<detail::Preimages> preimages = std::make_shared<detail::Preimages>();  // not in the file
};

namespace detail {

// What a regression knows of its own errors: see intervals.hpp.
struct ErrorModel {
  Regressor scale;  // from the predictions, after the row's columns if it has them, to log(scale + offset)
  Vector offsets;   // one for each target
  Matrix scores;    // held-out residuals over their scales; each target's are increasing
  Matrix counts;    // the observations up to each
  Vector least;     // each target's is 0 if it was never negative, and else minus infinity
  // Under a log link, a total is 0 with the chance exp(-zero_decay exposure rate^(2 - power)). Empty
  // otherwise.
  Vector zero_decay{};
  Matrix zero_chances{};  // of the row behind each score

  [[nodiscard]] Vector root_mean_squares() const;  // of each target's scores
};

// What a regression knows of the variance of a new row's y: see uncertainty.hpp.
struct Uncertainty {
  Design design{};
  // Of each output, for a unit of exposure, and over the mean's power under a log link. Empty if they are
  // unknown.
  Vector squared_errors{};
  bool are_held_out = false;  // or else those of the training rows
  Vector variances{};         // of the targets
  Vector usual_q{};           // of the held-out rows; empty if they went out singly
  Vector floors{};            // in place of the 1 in 1 + q, if intervals have shown them
  std::shared_ptr<Posteriors> posteriors = std::make_shared<Posteriors>();  // not in the file
};

// What a regression keeps of its rows' groups and times: see effects.hpp.
struct Effects {
  std::optional<double> later_time{};  // of a new row that is given none; set if the time was no column
  std::optional<GroupNumbers> groups{};
  bool are_inputs = false;  // the map takes those two as further columns, in this order
  Matrix offsets{};         // otherwise, groups x outputs: what each adds to the linear predictors

  [[nodiscard]] Index added_columns() const {
    return are_inputs ? (later_time ? 1 : 0) + (groups ? 1 : 0) : 0;
  }
};

// How linear predictors become predictions.
struct Response {
  Loss loss = Loss::squared;
  double power = 0;  // of the mean, in the variance
  Vector quantiles{};
  bool has_exposure = false;

  [[nodiscard]] Index outputs_per_target() const { return std::max<Index>(quantiles.size(), 1); }
};

// A regression whose results enter another's linear predictor: its predictions and then, if it has an error
// model, the scales of their errors.
struct InnerModel {
  Regressor model;
  Matrix coefficients;           // results x outputs
  bool gives_intervals = false;  // the outer model's, which are then around this one's predictions
};

}  // namespace detail

struct Regressor::State {
  detail::FeatureMap map;                 // to t outputs: the linear predictors less the intercept
  Vector intercept;                       // t
  Vector regularization;                  // t
  std::vector<RegularizationPath> paths;  // t
  Matrix weights;                         // t columns for the training rows held here; may have no rows
  Report report;
  std::vector<detail::SolutionPath> solutions;  // t
  // The next two are empty unless the library chose the kernel.
  Matrix bounds{};             // 2 x t: the least and the greatest prediction
  RowMatrix reference_rows{};  // some training rows
  std::optional<detail::ErrorModel> errors{};
  detail::Response response{};
  std::optional<detail::InnerModel> inner{};  // beside an additive `map`
  std::optional<Regressor>
      between{};  // what a new group adds to the linear predictors: see between_groups.cpp
  detail::Uncertainty uncertainty{};
  detail::Effects effects{};
  Vector alpha{};          // t, or empty
  Vector held_out_loss{};  // t, or empty
};

struct Classifier::State {
  Regressor scores;  // its report and row weights are the classifier's
  std::vector<std::string> classes;
  detail::Calibration calibration;
  double held_out_loss = 0;
  double held_out_error = 0;
};

namespace detail {

template <class Model>
[[nodiscard]] Model model_from(typename Model::State state) {
  return Model(std::make_shared<const typename Model::State>(std::move(state)));
}

// The map that a model's rows enter.
template <class Model>
[[nodiscard]] const FeatureMap& map_of(const Model& model) {
  return model.state().map;
}
[[nodiscard]] inline const FeatureMap& map_of(const Classifier& model) { return map_of(model.scores()); }

// One process knows the weights and outputs of its own rows only, and in a file a part of them would pass for
// all.
template <class Model>
[[nodiscard]] Model without_row_weights(const Model& model) {
  typename Model::State state = model.state();
  if constexpr (requires { state.weights; }) state.weights.resize(0, state.weights.cols());
  if constexpr (requires { state.outputs; }) state.outputs.resize(0, state.outputs.cols());
  if constexpr (requires { state.scores; }) state.scores = without_row_weights(state.scores);
  return model_from<Model>(std::move(state));
}

// Throws OptionError unless the map's raw features are a kernel against landmarks.
void require_landmarks(const FeatureMap& map);

}  // namespace detail
}  // namespace gramian
