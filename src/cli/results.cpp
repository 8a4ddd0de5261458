#include "cli/results.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "gramian/error.hpp"

namespace gramian::cli {
namespace {

RowResults pca_results(const KernelPca& pca, const Schema& schema, const Arguments& arguments,
                       const Resources& resources) {
  std::vector<std::string> names = numbered_names("pc", pca.n_components());
  if (arguments.outlier_score) names.emplace_back("outlier_score");
  if (arguments.pre_images) {
    for (const std::string& name : feature_headers(schema, pca.n_columns())) {
      names.push_back("pre_image_" + name);
    }
  }
  return {names, [pca, resources, &arguments, width = std::ssize(names)](const Rows& x) {
            const Matrix scores = pca.transform(x, resources);
            Matrix values(x.rows(), width);
            values.leftCols(scores.cols()) = scores;
            if (arguments.outlier_score) {
              values.col(scores.cols()) = pca.reconstruction_error(x, {}, resources);
            }
            if (arguments.pre_images) values.rightCols(x.cols()) = pca.inverse_transform(scores, resources);
            return values;
          }};
}

}  // namespace

Index RowResults::block_rows(Index n_columns) const {
  return std::clamp<Index>((Index{1} << 21) / (n_columns + std::ssize(names)), 64, 65'536);
}

RowResults results_of(const StoredModel& stored, const Session& session) {
  const Arguments& arguments = session.arguments();
  const Resources resources = session.own_resources();
  const Schema& schema = stored.schema;
  if (const auto* pca = std::get_if<KernelPca>(&stored.model)) {
    return pca_results(*pca, schema, arguments, resources);
  }
  if (arguments.outlier_score || arguments.pre_images) {
    throw OptionError("--outlier-score and --pre-images need a PCA model");
  }

  if (const auto* regressor = std::get_if<Regressor>(&stored.model)) {
    std::vector<std::string> names = schema.targets;
    if (names.empty() || schema.headerless_width) {
      names = regressor->n_targets() > 1 ? numbered_names("prediction", regressor->n_targets())
                                         : std::vector<std::string>{"prediction"};
    }
    return {names, [model = *regressor, resources](const Rows& x) { return model.predict(x, resources); }};
  }
  if (const auto* features = std::get_if<KernelFeatures>(&stored.model)) {
    return {numbered_names("z", features->rank()),
            [model = *features, resources](const Rows& x) { return model.transform(x, resources); }};
  }
  return {{"mahalanobis"}, [model = std::get<GramEstimate>(stored.model), resources](const Rows& x) {
            return Matrix(model.mahalanobis(x, resources));
          }};
}

std::vector<std::string> numbered_names(std::string_view prefix, Index count) {
  std::vector<std::string> names;
  for (Index j = 1; j <= count; ++j) names.push_back(fmt::format("{}{}", prefix, j));
  return names;
}

std::vector<std::string> feature_headers(const Schema& schema, Index n_columns) {
  if (schema.columns.empty()) return numbered_names("x", n_columns);
  std::vector<std::string> names = schema.feature_names();
  if (schema.headerless_width) {
    for (std::string& name : names) name.insert(0, 1, 'x');
  }
  return names;
}

std::vector<std::string> joined(std::vector<std::string> first, const std::vector<std::string>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace gramian::cli
