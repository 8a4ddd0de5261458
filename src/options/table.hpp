// Every option, once: its name, its field, its help and its rule. Parsing, the checks, the command's flags
// and Python's help all come from here. An option belongs to each struct that has its field.
#pragma once

#include <string>
#include <vector>

#include "core/checks.hpp"
#include "options/fields.hpp"
#include "plan/stages.hpp"

namespace gramian::detail {

// Throws OptionError for a value that breaks it.
using ValueRule = std::function<void(std::string_view name, double value)>;

struct Option {
  std::string name;
  Field field;
  const char* value;  // what stands for it in the help; empty for a switch
  std::string help;
  ValueRule check{};
};

// The rules that core/checks.hpp lacks.
[[nodiscard]] ValueRule in_range(double least, double most);
void check_tol(std::string_view name, double value);
void check_false_alarms(std::string_view name, double value);
void check_at_least_two(std::string_view name, double value);

// Puts the parameters that kernels and filters declare after those two, and drops options without a field.
[[nodiscard]] std::vector<Option> completed_table(std::vector<Option> options);
// "a, b or c"
[[nodiscard]] std::string alternatives(std::vector<std::string> names);
[[nodiscard]] std::string estimators_for(Task task);
[[nodiscard]] std::string policies_for(Task task);
[[nodiscard]] std::string filters_for(Task task);

// An operator takes the stages of regression or of covariance, as it has a target or not.
template <class Options>
inline constexpr Task kTaskOf =
    std::is_same_v<Options, FeatureOptions>                                             ? Task::features
    : std::is_same_v<Options, OutlierOptions>                                           ? Task::outliers
    : std::is_same_v<Options, CellOptions>                                              ? Task::cells
    : std::is_same_v<Options, EmbeddingOptions>                                         ? Task::embedding
    : std::is_same_v<Options, ClusteringOptions>                                        ? Task::clustering
    : std::is_same_v<Options, GramOptions> || std::is_same_v<Options, ShrinkageOptions> ? Task::covariance
    : std::is_same_v<Options, PcaOptions> || std::is_same_v<Options, ComponentOptions>  ? Task::pca
                                                                                        : Task::regression;

#define FIELD(member)                                                  \
  [](auto& of) {                                                       \
    if constexpr (requires { of.member; }) return field_of(of.member); \
    return Field{};                                                    \
  }(options)

template <class Options>
[[nodiscard]] std::vector<Option> option_table(Options& options) {
  constexpr Task task = kTaskOf<std::remove_const_t<Options>>;
  constexpr bool is_pca = task == Task::pca;
  constexpr bool has_graph = task == Task::embedding || task == Task::clustering;
  constexpr bool can_learn = requires { options.learn_kernel; };
  return completed_table({
      {"kernel", FIELD(kernel), "NAME",
       alternatives(kernel_names()) + "; or a sum of products, such as rbf + 0.5 * linear" +
           (can_learn ? "; or learned, from the target. The default is learned, or rbf beside gamma, scale, "
                        "or a projection that the learned kernel cannot take"
                      : "")},
      {"learn_kernel", FIELD(learn_kernel), "",
       "Learn the parameters of a named kernel, or of your own, from the target; for rbf, laplacian and "
       "matern, their length scales too"},
      {"scale", FIELD(scale), "NAME",
       std::string("What columns are divided by: ") +
           (has_graph ? "pooled (the default), robust, standard or none"
            : is_pca  ? "pooled (the default for rbf, laplacian and matern), robust, standard or none"
                      : "robust (the default for rbf, laplacian and matern), pooled, standard or none") +
           (can_learn ? "; or learned, a length scale for each column" : "")},
      {"missing", FIELD(missing), "NAME",
       "What NaN in a row means: impute, by default, fills it in; error refuses it"},
      {"halflife", FIELD(halflife), "NUMBER",
       "Exponential weights for rows in order of time: the number of rows over which a weight halves",
       check_positive},
      {"projection", FIELD(projection), "NAME", "auto (the default), exact, nystrom, fourier or basis"},
      {"basis", FIELD(projection.basis), "NAME", "For rows that are sampled curves: fourier or legendre"},
      {"grid", FIELD(projection.grid), "FILE|LIST",
       "Where in [0, 1] the curves were sampled; evenly by default"},
      {"sampler", FIELD(projection.sampler), "NAME", "How landmarks are drawn: pivoted or uniform"},
      {"landmarks", FIELD(projection), "FILE|LIST", "A table of points, or row numbers counted from 0"},
      {"rank", FIELD(projection.rank), "COUNT",
       "The projection's dimension; by default the least that meets tol", check_at_least_one},
      {"tol", FIELD(projection.tol), "NUMBER",
       "The mean share of a row's k(x, x) that the projection may lose", check_tol},

      {"loss", FIELD(loss), "NAME",
       "squared; poisson for counts, gamma for positive amounts, tweedie for amounts that are often 0; or "
       "quantile"},
      {"power", FIELD(power), "NUMBER",
       "Of tweedie: the variance follows this power of the mean, from 1 to 2"},
      {"quantile", FIELD(quantile), "LIST",
       "Of the quantile loss: one level or several, each between 0 and 1"},

      {"center", FIELD(center), "", "Subtract a centre, which is as robust as the method"},
      {"fit_intercept", FIELD(fit_intercept), "", "Fit an intercept, which is not penalised"},
      {"method", FIELD(method), "NAME",
       has_graph ? "auto; or empirical, under which no cell is wild and no row is junk"
                 : std::string("A preset of row policy and estimator: auto, empirical") +
                       (is_pca                     ? ", catoni or spherical"
                        : task == Task::regression ? ", catoni or reweighted"
                                                   : " or catoni")},
      {"contamination", FIELD(contamination), "SHARE",
       task == Task::cells ? "A value that no more than this share of the rows have in common may be wild, "
                             "up to 0.25; at 0, none is"
                           : "The share of rows that may be arbitrary, up to 0.25; at 0, none is set aside, "
                             "and no cell is repaired",
       in_range(0, kLargestContamination)},
      {"row_policy", FIELD(row_policy), "NAME", "In place of the method's own: " + policies_for(task)},
      {"estimator", FIELD(estimator), "NAME",
       "Of the Gram operator, in place of the method's own: " + estimators_for(task)},
      {"epsilon", FIELD(epsilon), "NUMBER", "Each robust second moment holds with confidence 1 - 2 epsilon",
       check_probability},
      {"updates", FIELD(updates), "COUNT",
       "How many times catoni estimates again, in the eigenbasis of its last estimate", in_range(1, 1000)},
      {"shrinkage", FIELD(shrinkage), "SHARE|nonlinear",
       "The weight of a multiple of the identity, or nonlinear to correct each eigenvalue by itself; by "
       "default 0, or chosen under auto",
       in_range(0, 1)},
      {"n_factors", FIELD(n_factors), "COUNT", "A factor model: this many common factors, plus a diagonal",
       check_at_least_one},

      {"n_components", FIELD(n_components), "COUNT",
       is_pca      ? "How many components; or a share of the variance, below 1; or auto, for those above the "
                     "noise. By default all"
       : has_graph ? "How many coordinates"
                   : "In place of lambda, for cutoff: the directions to keep",
       check_at_least_one},
      {"n_clusters", FIELD(n_clusters), "COUNT",
       "How many clusters; or auto (the default), to find their number", check_at_least_one},
      {"diffusion_time", FIELD(diffusion_time), "NUMBER",
       task == Task::embedding ? "Each coordinate is multiplied by its eigenvalue to this power"
                               : "The steps of a random walk after which rows are compared; a longer one "
                                 "finds fewer clusters. By default it follows from their number",
       check_not_negative},
      {"n_neighbors", FIELD(n_neighbors), "COUNT",
       "Of each row in the graph; by default 15 to 22, or fewer on under 120 rows", check_at_least_two},
      {"graph_rows", FIELD(graph_rows), "COUNT",
       "The most rows on which the graph is built, while the others are placed by their neighbours; by "
       "default 10,000",
       check_at_least_two},
      {"filter", FIELD(filter), "NAME", filters_for(task)},
      {"regularization", FIELD(regularization), "LIST",
       is_pca ? "Lambda; by default the variance of the last component"
              : "Lambda, a list to choose from, or lepski; by default chosen from the data"},
      {"alpha", FIELD(alpha), "NUMBER",
       "In place of lambda, scikit-learn's penalty: lambda times the number of rows", check_not_negative},
      {"steps", FIELD(steps), "COUNT", "In place of lambda, for an iterative filter", check_at_least_one},
      {"folds", FIELD(folds), "COUNT",
       "For choosing lambda; by default leave-one-out where it has a closed form, else 5",
       check_at_least_two},
      {"fold_order", FIELD(fold_order), "NAME", "random, or consecutive for time series"},
      {"solver_tol", FIELD(solver_tol), "NUMBER", "The relative residual at which an iterative solver stops",
       check_positive},
      {"n_blocks", FIELD(n_blocks), "COUNT", "Fit this many random blocks of rows, and average them",
       check_at_least_one},

      {"intervals", FIELD(intervals), "",
       "Also learn how large the errors are, for intervals around predictions"},
      {"false_alarms", FIELD(false_alarms), "SHARE", "The share of ordinary new rows that may be flagged",
       check_false_alarms},

      {"random_state", FIELD(random_state), "SEED", "The seed of every random draw"},
      {"memory", FIELD(resources), "SIZE",
       "Working memory beside the input, such as 500MB; by default half of what there is"},
      {"n_jobs", FIELD(resources), "COUNT",
       "Threads, which do not change the result; by default all that are allowed"},
  });
}

#undef FIELD

// Throws OptionError for the first field that breaks its own rule.
void check_fields(const std::vector<Option>& table);

}  // namespace gramian::detail
