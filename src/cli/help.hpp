// What --help says about the commands and the library's options.
#pragma once

#include <array>
#include <string_view>

#include "cli/arguments.hpp"

namespace gramian::cli {

struct CommandHelp {
  Command command;
  const char* name;
  const char* summary;
  const char* examples;
};

inline constexpr std::array<CommandHelp, 6> kCommandHelp{{
    {Command::gram, "gram", "Estimate the Gram matrix E[xx'] or, with --center, the covariance",
     "  gramian gram returns.csv --center -o covariance.csv\n"
     "  gramian gram returns.csv --center --method auto --contamination 0.05 --row-weights weights.csv"},
    {Command::pca, "pca", "Robust kernel PCA: write the scores of each row",
     "  gramian pca data.csv --n-components 3 --model pca.safetensors -o scores.csv\n"
     "  gramian pca data.csv --kernel linear --n-components 2 --id name --outlier-score"},
    {Command::fit, "fit", "Robust kernel regression: write a model",
     "  gramian fit houses.csv --target price --categorical district --model price.safetensors\n"
     "  gramian fit big.npy --target 21 --rank 500 --memory 1GB --model big.safetensors\n"
     "  mpirun -n 4 gramian fit part-*.csv --target y --model y.safetensors"},
    {Command::predict, "predict", "Apply a model to new rows; columns are matched by name",
     "  gramian predict price.safetensors new.csv --id address -o prices.csv\n"
     "  zcat new.csv.gz | gramian predict pca.safetensors - --outlier-score"},
    {Command::bounds, "bounds", "Certified intervals for the energy along each leading direction",
     "  gramian bounds data.npy --kurtosis 3 --s4 2.5 --epsilon 0.05"},
    {Command::info, "info", "Describe a model file", "  gramian info price.safetensors --report price.json"},
}};

inline constexpr const char* kMainFooter =
    "Examples:\n"
    "  gramian gram returns.csv --center\n"
    "  gramian pca data.csv --n-components 3\n"
    "  gramian fit train.csv --target price --model price.safetensors\n"
    "  gramian predict price.safetensors new.csv\n\n"
    "Input is CSV, TSV or .npy, and - is standard input. `gramian COMMAND --help` lists the options.\n"
    "Exit status: 0, 1 for bad data or a failed fit, 2 for bad usage.";

struct SettingHelp {
  const char* name;
  std::string_view commands;  // those that take it
  const char* value;          // null for a flag
  const char* text;
};

inline constexpr std::string_view kLearners = "gram pca fit bounds";

inline constexpr auto kSettingHelp = std::to_array<SettingHelp>({
    {"kernel", "pca fit", "NAME",
     "rbf (default), linear, poly, laplacian, matern, cosine, sobolev,\nprecomputed, or a sum or product "
     "such as rbf+linear"},
    {"kernel", "gram bounds", "NAME",
     "linear (default: the columns themselves), rbf, poly, laplacian,\nmatern, cosine, sobolev or "
     "precomputed"},
    {"gamma", kLearners, "NUMBER", "The kernel's inverse bandwidth; default: from the data"},
    {"degree", kLearners, "COUNT", "Of the poly kernel"},
    {"coef0", kLearners, "NUMBER", "The constant of the poly kernel"},
    {"nu", kLearners, "NUMBER", "The smoothness of the matern kernel: 0.5, 1.5 or 2.5"},
    {"scale", kLearners, "NAME", "What columns are divided by: robust, standard or none"},
    {"projection", kLearners, "NAME", "auto (default), exact, nystrom, fourier or basis"},
    {"rank", kLearners, "COUNT", "The projection's dimension; default: the least that meets --tol"},
    {"tol", kLearners, "NUMBER", "The mean share of a row's energy that the projection may lose"},
    {"landmarks", kLearners, "FILE|LIST", "A table of points, or row numbers counted from 0"},
    {"sampler", kLearners, "NAME", "How landmarks are drawn: pivoted (default) or uniform"},
    {"basis", kLearners, "NAME", "For rows that are sampled curves: fourier (default) or legendre"},
    {"grid", kLearners, "FILE|LIST", "Where in [0, 1] the curves were sampled"},
    {"n_components", "pca bounds", "COUNT", "How many components"},
    {"center", "gram bounds", nullptr, "Centre the rows first"},
    {"center", "pca", nullptr, "Centre in feature space (default)"},
    {"fit_intercept", "fit", nullptr, "Fit an intercept (default)"},
    {"method", "gram", "NAME", "catoni (default), auto or empirical"},
    {"method", "pca", "NAME", "auto (default), empirical, catoni or spherical"},
    {"method", "fit", "NAME", "auto (default), empirical, catoni or reweighted"},
    {"contamination", "gram pca fit", "SHARE", "The share of rows that may be arbitrary, up to 0.25"},
    {"epsilon", kLearners, "NUMBER", "Robust estimates hold with confidence 1 - 2 epsilon"},
    {"updates", "gram pca fit", "COUNT", "How often catoni refines its eigenbasis"},
    {"shrinkage", "gram", "SHARE", "The weight given to a multiple of the identity"},
    {"kurtosis", "bounds", "NUMBER", "A bound on the kurtosis in any direction; default: estimated"},
    {"s4", "bounds", "NUMBER", "A bound on (E |x|^4)^(1/4); default: estimated"},
    {"filter", "pca", "NAME", "cutoff (default), tikhonov, iterated-tikhonov, landweber or nu-method"},
    {"filter", "fit", "NAME", "tikhonov (default), iterated-tikhonov, cutoff, landweber, nu-method or cg"},
    {"order", "pca fit", "NUMBER", "Of iterated-tikhonov or nu-method"},
    {"step_size", "pca fit", "NUMBER", "Of landweber or nu-method"},
    {"regularization", "pca", "LIST", "Lambda; default: the variance of the last component"},
    {"regularization", "fit", "LIST", "Lambda, a list to choose from, or lepski; default: from the data"},
    {"alpha", "fit", "NUMBER", "scikit-learn's penalty: lambda times the number of rows"},
    {"steps", "pca fit", "COUNT", "In place of lambda, for an iterative filter"},
    {"n_components", "fit", "COUNT", "In place of lambda, for cutoff: the directions to keep"},
    {"folds", "fit", "COUNT", "For choosing lambda; default: leave-one-out where it can, else 5"},
    {"fold_order", "fit", "NAME", "random (default), or consecutive for time series"},
    {"solver_tol", "pca fit", "NUMBER", "How closely an iterative route must reach the exact answer"},
    {"n_blocks", "fit", "COUNT", "Fit this many random blocks of rows and average them"},
    {"random_state", kLearners, "SEED", "Default: 0"},
    {"memory", "gram pca fit bounds predict", "SIZE", "Working memory beside the input, such as 500MB"},
    {"n_jobs", "gram pca fit bounds predict", "COUNT", "Threads; default: all allowed cores"},
});

}  // namespace gramian::cli
