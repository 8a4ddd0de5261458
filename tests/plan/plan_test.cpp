// The planner as a table: settings and facts on the left, the route on the right.
#include <fmt/format.h>

#include <sstream>

#include "plan/route.hpp"
#include "support/support.hpp"

using namespace gramian;

namespace {

using detail::Facts;

constexpr double kInfinite = std::numeric_limits<double>::infinity();

Facts radial(Index rows, double memory = 8e9) { return {rows, kInfinite, {true, true, true}, false, memory}; }
Facts learned(Index rows, double memory = 8e9) { return {rows, kInfinite, {}, false, memory, false, 0.01}; }
Facts polynomial(Index rows, double dimension) { return {rows, dimension, {}, false, 8e9}; }
Facts linear(Index rows) { return {rows, 10, {}, true, 8e9}; }

struct PlanRow {
  const char* settings;
  Facts facts;
  const char* route;
};

Settings settings_in(const char* text) {
  Settings settings;
  std::istringstream words(text);
  for (std::string name, value; std::getline(words >> std::ws, name, '=') >> value;) settings[name] = value;
  return settings;
}

std::string text_of(const detail::ProjectionPlan& plan) {
  constexpr std::array kSpans{"columns", "fourier", "whole", "landmarks"};
  if (plan.span == detail::Span::columns) return "columns";
  return fmt::format("{} {}{} of {}", kSpans.at(static_cast<std::size_t>(plan.span)),
                     plan.is_fixed ? "" : "up to ", plan.largest_rank, plan.candidates);
}

std::string text_of(const detail::Stages& stages) {
  return stages.summary.row_policy.value_or("") + " > " + stages.summary.estimator.value_or("");
}

template <class Route>
std::string exact_text(const Route& route) {
  if constexpr (requires { route.whole_span; }) {
    if (route.whole_span) return "whole span";
  }
  if (route.exact == detail::ExactRoute::at_once) return "exact at once";
  if (route.exact == detail::ExactRoute::never) return "never exact";
  return route.projection.may_stop_early ? "exact early" : "exact finish";
}

void check_plans(const std::function<std::string(const Settings&, const Facts&)>& plan,
                 const std::vector<PlanRow>& table) {
  for (const PlanRow& row : table) {
    INFO(std::string(row.settings), ", ", row.facts.rows, " rows");
    CHECK(plan(settings_in(row.settings), row.facts) == row.route);
  }
}

}  // namespace

TEST_CASE("the plan of a projection") {
  check_plans(
      [](const Settings& settings, const Facts& facts) {
        return text_of(plan_projection(feature_options(settings).projection, {}, facts));
      },
      {
          {"", radial(200), "whole 200 of 200"},
          {"", radial(201), "landmarks up to 201 of 201"},
          {"", radial(4000), "landmarks up to 4000 of 4000"},
          {"", radial(4001), "landmarks up to 2000 of 4001"},
          {"", radial(1'000'000), "landmarks up to 2000 of 30000"},
          {"", radial(10'000, 96e4), "landmarks up to 100 of 10000"},
          {"", polynomial(5000, 66), "landmarks up to 66 of 5000"},
          {"rank=5", linear(100), "columns"},
          {"projection=nystrom", radial(100), "landmarks up to 100 of 100"},
          {"sampler=uniform", radial(100), "landmarks up to 100 of 100"},
          {"projection=exact", polynomial(5000, 66), "whole 66 of 5000"},
          {"rank=500", radial(12'000), "landmarks 500 of 12000"},
          {"rank=500", radial(12'001), "landmarks 500 of 4000"},
          {"rank=500", radial(50), "landmarks 50 of 50"},
          {"landmarks=0,4,9", radial(50), "landmarks 3 of 3"},
          {"projection=basis rank=3", radial(300), "landmarks up to 300 of 300"},
          {"projection=fourier", radial(50), "fourier up to 2000 of 0"},
          {"projection=fourier rank=9000", radial(50), "fourier 9000 of 0"},
      });
}

TEST_CASE("the plan of a covariance") {
  check_plans(
      [](const Settings& settings, const Facts& facts) {
        return text_of(plan_covariance(gram_options(settings), facts).stages);
      },
      {
          {"", linear(100), "none > catoni"},
          {"contamination=0.1", linear(100), "column-screen > catoni"},
          {"contamination=0", linear(100), "none > catoni"},
          {"method=auto", linear(100), "column-screen > shrunk"},
          {"method=auto contamination=0", linear(100), "none > shrunk"},
          {"method=auto contamination=0.1", linear(100), "column-screen > shrunk"},
          {"method=auto shrinkage=nonlinear", linear(100), "column-screen > shrunk"},
          {"method=auto shrinkage=0.2", linear(100), "column-screen > clipped"},
          {"method=auto kernel=poly", linear(100), "column-screen > clipped"},
          {"method=auto estimator=catoni", linear(100), "none > catoni"},
          {"method=empirical contamination=0", linear(100), "none > empirical"},
          {"method=empirical row_policy=screen", linear(100), "screen > empirical"},
      });
}

TEST_CASE("the plan of a PCA") {
  check_plans(
      [](const Settings& settings, const Facts& facts) {
        const detail::PcaRoute route = plan_pca(pca_options(settings), facts);
        return fmt::format("{}; {}{}", text_of(route.stages), exact_text(route),
                           route.tries_ritz ? "; ritz" : "");
      },
      {
          {"n_components=3", radial(5000), "none > empirical; exact early; ritz"},
          {"", radial(5000), "none > empirical; never exact; ritz"},
          {"n_components=3", radial(30'001), "none > empirical; never exact; ritz"},
          {"n_components=3", radial(5000, 1e8), "none > empirical; never exact; ritz"},
          {"n_components=3 rank=100", radial(5000), "none > empirical; never exact"},
          {"n_components=3 projection=exact", radial(5000), "none > empirical; exact at once"},
          {"n_components=3 contamination=0.1", radial(5000), "screen > empirical; never exact"},
          {"n_components=3 method=catoni projection=exact", radial(500), "none > catoni; never exact"},
          {"n_components=3", linear(5000), "screen > downweighted; never exact"},
          {"contamination=0", linear(5000), "none > downweighted; never exact"},
          {"method=spherical contamination=0.1", linear(5000), "screen > spherical; never exact"},
          {"method=empirical projection=exact", polynomial(500, 66), "none > empirical; never exact"},
          {"method=empirical projection=exact", polynomial(50, 66), "none > empirical; exact at once"},
      });
}

TEST_CASE("the plan of a regression") {
  check_plans(
      [](const Settings& settings, const Facts& facts) {
        constexpr std::array kCriteria{"leave-one-out", "likelihood", "folds", "lepski"};
        const RegressionOptions options = regression_options(settings);
        const auto given = detail::given_strength(detail::filter_part(options), 1);
        const detail::RegressionRoute route = plan_regression(options, facts, given);
        return fmt::format(
            "{}{}; {}; {}{}", plan_bandwidth_search(options, facts) ? "search; " : "", text_of(route.stages),
            given ? "given" : kCriteria.at(static_cast<std::size_t>(route.selection.criterion)),
            exact_text(route), route.parts_targets ? "; apart" : "");
      },
      {
          {"", radial(4000), "search; bias-corrected > empirical; likelihood; exact finish"},
          {"", radial(5000), "search; bias-corrected > empirical; likelihood; whole span"},
          {"", radial(100'001), "search; bias-corrected > empirical; likelihood; never exact"},
          {"gamma=1 alpha=1", radial(40'000), "bias-corrected > empirical; given; whole span"},
          {"gamma=1 alpha=1", radial(5000, 1e8), "bias-corrected > empirical; given; whole span"},
          {"gamma=1 rank=900", radial(40'000), "bias-corrected > empirical; likelihood; never exact"},
          {"kernel=linear", learned(600), "bias-corrected > empirical; likelihood; exact finish"},
          {"kernel=linear", learned(601), "bias-corrected > empirical; likelihood; whole span"},
          {"kernel=linear", learned(50'000, 1e7), "bias-corrected > empirical; likelihood; never exact"},
          {"", radial(49), "bias-corrected > empirical; likelihood; never exact"},
          {"gamma=1 alpha=1", radial(5000), "bias-corrected > empirical; given; exact early"},
          {"gamma=1 alpha=0", radial(5000), "bias-corrected > empirical; given; never exact"},
          {"gamma=1 alpha=1 projection=exact", radial(5000),
           "bias-corrected > empirical; given; never exact"},
          {"method=empirical alpha=1 projection=exact", radial(5000),
           "none > empirical; given; exact at once"},
          {"method=empirical", radial(5000), "none > empirical; leave-one-out; whole span"},
          {"method=empirical folds=3", radial(40'000), "none > empirical; folds; never exact"},
          {"method=empirical filter=landweber", radial(5000), "none > empirical; folds; never exact"},
          {"method=empirical regularization=lepski", radial(5000), "none > empirical; lepski; exact finish"},
          {"method=catoni", radial(5000), "none > catoni; folds; never exact; apart"},
          {"estimator=clipped", radial(5000), "none > clipped; folds; never exact; apart"},
          {"method=reweighted", radial(5000), "reweighted > empirical; leave-one-out; whole span; apart"},
          {"kernel=linear contamination=0.1", linear(500),
           "residual-screen, bias-corrected > empirical; likelihood; never exact; apart"},
          {"kernel=linear contamination=0.1 row_policy=screen estimator=catoni", linear(500),
           "screen > catoni; folds; never exact; apart"},
      });
}

TEST_CASE("the kernel is learned only if the program leaves it and the strength open") {
  for (const char* text :
       {"", "method=auto", "kernel=auto", "contamination=0.1", "missing=impute", "fit_intercept=false"}) {
    CHECK_MESSAGE(regression_options(settings_in(text)).learn_kernel, text);
  }
  for (const char* text :
       {"kernel=rbf", "gamma=1", "scale=robust", "alpha=1", "regularization=0.1", "method=empirical",
        "filter=landweber steps=5", "rank=50", "n_blocks=2", "estimator=catoni"}) {
    CHECK_MESSAGE(!regression_options(settings_in(text)).learn_kernel, text);
  }
}

TEST_CASE("stages without meaning are refused by name") {
  const auto plan = [](const char* text) {
    return plan_regression(regression_options(settings_in(text)), linear(50), {});
  };
  CHECK_ERROR(OptionError, plan("row_policy=residual-screen"), "it needs contamination");
  CHECK_ERROR(OptionError, plan("row_policy=screen contamination=0"), "every row is real");
  CHECK_ERROR(OptionError, plan("row_policy=sieve"), "row_policy = sieve: must be one of bias-corrected");
  CHECK_ERROR(OptionError, plan("estimator=spherical"), "for a PCA fit alone");
  CHECK_ERROR(OptionError,
              plan_pca(pca_options(settings_in("method=spherical estimator=catoni")), linear(50)),
              "give one");
}
