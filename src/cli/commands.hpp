// The commands, and what --help says about them. The library describes its own options.
#pragma once

#include <array>
#include <string_view>

#include "cli/session.hpp"

namespace gramian::cli {

// These learn from a sample.
void run_gram(Session& session);
void run_pca(Session& session);
void run_embed(Session& session);
void run_cluster(Session& session);
void run_outliers(Session& session);
void run_fit(Session& session);
void run_classify(Session& session);
void run_bounds(Session& session);

// These read a model.
void run_predict(Session& session);
void run_explain(Session& session);
void run_info(Session& session);

[[nodiscard]] std::vector<OptionHelp> bounds_settings();
[[nodiscard]] std::vector<OptionHelp> resource_settings();

struct CommandDefinition {
  Command command;
  const char* name;
  void (*run)(Session&);
  std::vector<OptionHelp> (*settings)();  // the library's options that it takes, if any
  const char* summary;
  const char* examples;
};

inline constexpr std::array<CommandDefinition, 11> kCommands{{
    {Command::gram, "gram", run_gram, describe_options<GramOptions>,
     "Estimate the Gram matrix E[xx'] or, with --center, the covariance",
     "  gramian gram returns.csv --center --method auto -o covariance.csv\n"
     "  gramian gram returns.csv --center --method auto --contamination 0.05 --row-weights weights.csv"},
    {Command::pca, "pca", run_pca, describe_options<PcaOptions>,
     "Robust kernel PCA: write the scores of each row",
     "  gramian pca data.csv --n-components 3 --model pca.safetensors -o scores.csv\n"
     "  gramian pca data.csv --kernel linear --n-components 2 --id name --distances"},
    {Command::embed, "embed", run_embed, describe_options<EmbeddingOptions>,
     "Spectral embedding: write coordinates in which neighbours stay near",
     "  gramian embed data.csv --n-components 2 --id name -o map.csv\n"
     "  gramian embed data.csv --diffusion-time 10 --model map.safetensors"},
    {Command::cluster, "cluster", run_cluster, describe_options<ClusteringOptions>,
     "Spectral clustering: write each row's cluster, or -1 for junk",
     "  gramian cluster data.csv --id name -o clusters.csv\n"
     "  gramian cluster data.csv --n-clusters 5 --model clusters.safetensors"},
    {Command::outliers, "outliers", run_outliers, describe_options<OutlierOptions>,
     "Score each row for how unusual it is, and flag those beyond a limit",
     "  gramian outliers claims.csv --id claim --contributions -o scores.csv\n"
     "  gramian outliers good-days.csv --false-alarms 0.001 --model line.safetensors"},
    {Command::fit, "fit", run_fit, describe_options<RegressionOptions>,
     "Robust kernel regression: write a model",
     "  gramian fit houses.csv --target price --model price.safetensors\n"
     "  gramian fit policies.csv --target amount --exposure years --loss tweedie --model "
     "premium.safetensors\n"
     "  gramian fit visits.csv --target pressure --groups patient --intervals --model p.safetensors\n"
     "  gramian fit sales.csv --target units --time date --model units.safetensors\n"
     "  gramian fit big.npy --target 21 --rank 500 --memory 1GB --model big.safetensors\n"
     "  mpirun -n 4 gramian fit part-*.csv --target y --model y.safetensors"},
    {Command::classify, "classify", run_classify, describe_options<ClassifierOptions>,
     "Learn classes from labelled rows: write a model",
     "  gramian classify parts.csv --target fault --model fault.safetensors\n"
     "  gramian classify claims.csv --target fraud --class-weight balanced --contamination 0.05 --model "
     "m.safetensors"},
    {Command::predict, "predict", run_predict, resource_settings,
     "Apply a model to new rows; columns are matched by name",
     "  gramian predict price.safetensors new.csv --id address -o prices.csv\n"
     "  zcat new.csv.gz | gramian predict pca.safetensors - --outlier-score"},
    {Command::explain, "explain", run_explain, resource_settings,
     "Write how much predictions depend on each column, and how",
     "  gramian explain price.safetensors --effects effects.csv\n"
     "  gramian explain linear.safetensors houses.csv    # a model with a named kernel needs rows"},
    {Command::bounds, "bounds", run_bounds, bounds_settings,
     "Certified intervals for the second moment along each leading direction",
     "  gramian bounds data.npy --kurtosis 3 --s4 2.5 --epsilon 0.05"},
    {Command::info, "info", run_info, nullptr, "Describe a model file",
     "  gramian info price.safetensors --report price.json"},
}};

inline constexpr const char* kMainFooter =
    "Examples:\n"
    "  gramian gram returns.csv --center\n"
    "  gramian pca data.csv --n-components 3\n"
    "  gramian cluster data.csv\n"
    "  gramian outliers data.csv\n"
    "  gramian fit train.csv --target price --model price.safetensors\n"
    "  gramian predict price.safetensors new.csv\n\n"
    "Input is CSV, TSV, Parquet, Arrow, LIBSVM or .npy; - is standard input.\n"
    "`gramian COMMAND --help` lists the options.\n"
    "Exit status: 0, 1 for bad data or a failed fit, 2 for bad usage.";

}  // namespace gramian::cli
