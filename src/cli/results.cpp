#include "cli/results.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/table/records.hpp"
#include "gramian/error.hpp"
#include "models/states.hpp"

namespace gramian::cli {
namespace {

// The values, and 1 for a row in which any is above its limit.
Matrix with_flags(const Matrix& values, const Vector& limits) {
  Matrix flagged(values.rows(), values.cols() + 1);
  flagged << values, ((values.rowwise() - limits.transpose()).array() > 0).rowwise().any().cast<double>();
  return flagged;
}

std::vector<std::string> target_headers(const Schema& schema, Index n_targets) {
  if (!schema.targets.empty() && !schema.headerless_width) return schema.targets;
  return n_targets > 1 ? numbered_names("prediction", n_targets) : std::vector<std::string>{"prediction"};
}

void add_contributions(RowResults& results, const auto& model, const Schema& schema,
                       const Resources& resources) {
  results.add(prefixed("share_", feature_headers(schema, model.n_columns())),
              [=](const RowBlock& rows) { return model.contributions(rows.x, resources); });
}

void add_cell_weights(RowResults& results, const auto& model, const Schema& schema,
                      const Resources& resources) {
  if constexpr (requires { model.cell_weights(AnyRows()); }) {
    results.add(prefixed("weight_", feature_headers(schema, model.n_columns())),
                [=](const RowBlock& rows) { return Matrix(model.cell_weights(rows.x, resources)); });
  } else {
    throw OptionError("--cell-weights needs a model of PCA, of an embedding or of clusters");
  }
}

void add_pca(RowResults& results, const KernelPca& pca, const Schema& schema, Session& session) {
  const Arguments& arguments = session.arguments();
  const Resources resources = session.own_resources();
  results.add(numbered_names("pc", pca.n_components()),
              [=](const RowBlock& rows) { return pca.transform(rows.x, resources); });
  if (arguments.outlier_score) {
    if (pca.state().keeps_all) {
      session.warn(
          "with every component kept, training rows have no reconstruction error to rank them by; set "
          "--n-components, or use gramian outliers");
    }
    results.add({"outlier_score"}, [=](const RowBlock& rows) {
      return Matrix(pca.reconstruction_error(rows.x, {}, resources));
    });
  }
  if (arguments.distances) {
    results.add({"score_distance", "orthogonal_distance", "is_outlier"},
                [=, limits = pca.limits()](const RowBlock& rows) {
                  return with_flags(pca.distances(rows.x, {}, resources), limits);
                });
  }
  if (arguments.contributions) add_contributions(results, pca, schema, resources);
  if (!arguments.pre_images) return;
  results.add(prefixed("pre_image_", feature_headers(schema, pca.n_columns())), [=](const RowBlock& rows) {
    return pca.inverse_transform(pca.transform(rows.x, resources), resources);
  });
}

void add_regression(RowResults& results, const Regressor& model, const StoredModel& stored,
                    const Session& session) {
  const Resources resources = session.own_resources();
  const double coverage = session.arguments().coverage.value_or(0.9);
  const bool wants_totals = !session.arguments().choice.exposure.empty();
  const std::string suffix = model.has_exposure() && !wants_totals ? "_rate" : "";
  std::vector<std::string> names = output_headers(stored);
  for (std::string& name : names) name += suffix;
  results.add(names, [=](const RowBlock& rows) {
    return wants_totals ? model.given(rows.known).predict_total(rows.x, rows.exposure, resources)
                        : model.given(rows.known).predict(rows.x, resources);
  });
  const std::vector<std::string> targets = target_headers(stored.schema, model.n_targets());
  if (session.arguments().deviations) {
    for (std::string& name : names) name += "_std";
    results.add(names, [=](const RowBlock& rows) {
      return model.given(rows.known)
          .predict_std(rows.x, wants_totals ? std::optional(rows.exposure) : std::nullopt, resources);
    });
  }
  for (Index t = 0; t < model.n_targets() && model.has_intervals(); ++t) {
    results.add({targets[t] + suffix + "_lower", targets[t] + suffix + "_upper"}, [=](const RowBlock& rows) {
      return wants_totals ? model.given(rows.known)
                                .predict_total_interval(rows.x, rows.exposure, coverage, t, resources)
                          : model.given(rows.known).predict_interval(rows.x, coverage, t, resources);
    });
  }
}

// The position of each row's likeliest class, and then the probabilities.
Matrix with_likeliest(const Matrix& probabilities) {
  Matrix values(probabilities.rows(), 1 + probabilities.cols());
  for (Index i = 0; i < values.rows(); ++i) {
    Index likeliest = 0;
    probabilities.row(i).maxCoeff(&likeliest);
    values.row(i) << static_cast<double>(likeliest), probabilities.row(i);
  }
  return values;
}

void refuse_options_of_other_models(const StoredModel& stored, const Arguments& arguments) {
  const auto* regressor = std::get_if<Regressor>(&stored.model);
  if (arguments.coverage && (regressor == nullptr || !regressor->has_intervals())) {
    throw OptionError("--coverage needs a regression that was fitted with --intervals");
  }
  if (!arguments.choice.exposure.empty() && regressor == nullptr) {
    throw OptionError("--exposure needs a regression model");
  }
  if (arguments.deviations && regressor == nullptr) {
    throw OptionError("--return-std needs a regression model");
  }
  const bool has_dependence = !arguments.choice.groups.empty() || !arguments.choice.time.empty();
  if (arguments.command == Command::predict && has_dependence && regressor == nullptr &&
      !std::holds_alternative<Classifier>(stored.model)) {
    throw OptionError("--groups and --time need a regression model or a classifier");
  }
  if (std::holds_alternative<KernelPca>(stored.model)) return;
  if (arguments.outlier_score || arguments.pre_images) {
    throw OptionError("--outlier-score and --pre-images need a PCA model");
  }
  if (arguments.distances) throw OptionError("--distances needs a PCA model");
  if (arguments.contributions && !std::holds_alternative<OutlierDetector>(stored.model)) {
    throw OptionError("--contributions needs an outlier detector or a PCA model");
  }
}

}  // namespace

void RowResults::add(const std::vector<std::string>& columns, Compute compute) {
  names.insert(names.end(), columns.begin(), columns.end());
  parts.push_back(std::move(compute));
}

Matrix RowResults::operator()(const RowBlock& rows) const {
  if (rows.x.rows() == 0) return {0, std::ssize(names)};
  Matrix values(rows.x.rows(), 0);
  for (const Compute& compute : parts) {
    const Matrix part = compute(rows);
    values.conservativeResize(Eigen::NoChange, values.cols() + part.cols());
    values.rightCols(part.cols()) = part;
  }
  return values;
}

Index RowResults::block_rows(Index n_columns) const {
  return std::clamp<Index>((Index{1} << 21) / (1 + n_columns + std::ssize(names)), 64, 65'536);
}

RowResults results_of(const StoredModel& stored, Session& session) {
  refuse_options_of_other_models(stored, session.arguments());
  const Resources resources = session.own_resources();
  RowResults results;
  if (const auto* pca = std::get_if<KernelPca>(&stored.model)) {
    add_pca(results, *pca, stored.schema, session);
  } else if (const auto* regressor = std::get_if<Regressor>(&stored.model)) {
    add_regression(results, *regressor, stored, session);
  } else if (const auto* classifier = std::get_if<Classifier>(&stored.model)) {
    results.classes = classifier->classes();
    results.add(joined(target_headers(stored.schema, 1), output_headers(stored)),
                [model = *classifier, resources](const RowBlock& rows) {
                  return with_likeliest(model.given(rows.known).predict_proba(rows.x, resources));
                });
  } else if (const auto* detector = std::get_if<OutlierDetector>(&stored.model)) {
    results.add({"outlier_score", "is_outlier"}, [model = *detector, resources](const RowBlock& rows) {
      return with_flags(model.scores(rows.x, resources), Vector::Constant(1, model.limit()));
    });
    if (session.arguments().contributions) add_contributions(results, *detector, stored.schema, resources);
  } else if (const auto* features = std::get_if<KernelFeatures>(&stored.model)) {
    results.add(numbered_names("z", features->rank()), [model = *features, resources](const RowBlock& rows) {
      return model.transform(rows.x, resources);
    });
  } else if (const auto* cells = std::get_if<CellRepair>(&stored.model)) {
    results.add(
        feature_headers(stored.schema, cells->n_columns()),
        [model = *cells, resources](const RowBlock& rows) { return model.transform(rows.x, resources); });
  } else if (const auto* embedding = std::get_if<SpectralEmbedding>(&stored.model)) {
    results.add(
        numbered_names("coordinate", embedding->n_components()),
        [model = *embedding, resources](const RowBlock& rows) { return model.transform(rows.x, resources); });
  } else if (const auto* clustering = std::get_if<SpectralClustering>(&stored.model)) {
    results.add({"cluster"}, [model = *clustering, resources](const RowBlock& rows) {
      Matrix labels(rows.x.rows(), 1);
      std::ranges::copy(model.predict(rows.x, resources), labels.data());
      return labels;
    });
  } else {
    results.add({"mahalanobis"},
                [model = std::get<GramEstimate>(stored.model), resources](const RowBlock& rows) {
                  return Matrix(model.mahalanobis(rows.x, resources));
                });
  }
  if (session.arguments().cell_weights) {
    std::visit([&](const auto& model) { add_cell_weights(results, model, stored.schema, resources); },
               stored.model);
  }
  return results;
}

void write_table(Session& session, const std::string& path, const std::vector<std::string>& header,
                 const Matrix& values, std::vector<std::string> prefixes) {
  CsvWriter table = session.open_csv(path, header);
  const RowLabels labels{std::vector<bool>(values.rows(), true), std::move(prefixes)};
  if (session.job().is_leader()) table.write(values, labels);
  table.close();
}

std::vector<std::string> as_prefixes(std::vector<std::string> names) {
  for (std::string& name : names) name = csv_text(name) + ",";
  return names;
}

std::vector<std::string> prefixed(const std::string& prefix, std::vector<std::string> names) {
  for (std::string& name : names) name.insert(0, prefix);
  return names;
}

std::vector<std::string> numbered_names(std::string_view prefix, Index count) {
  std::vector<std::string> names;
  for (Index j = 1; j <= count; ++j) names.push_back(fmt::format("{}{}", prefix, j));
  return names;
}

std::vector<std::string> feature_headers(const Schema& schema, Index n_columns) {
  if (schema.columns.empty()) return numbered_names("x", n_columns);
  return prefixed(schema.headerless_width ? "x" : "", schema.model_columns());
}

std::vector<std::string> output_headers(const StoredModel& stored) {
  if (const auto* classifier = std::get_if<Classifier>(&stored.model)) {
    return prefixed("probability_", classifier->classes());
  }
  const auto& model = std::get<Regressor>(stored.model);
  std::vector<std::string> names;
  for (const std::string& target : target_headers(stored.schema, model.n_targets())) {
    if (model.quantiles().size() == 0) names.push_back(target);
    for (const double level : model.quantiles()) names.push_back(fmt::format("{}_q{}", target, level));
  }
  return names;
}

std::vector<std::string> joined(std::vector<std::string> first, const std::vector<std::string>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace gramian::cli
