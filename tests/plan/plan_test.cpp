// The planner as a table: settings and facts on the left, the route on the right.
#include <fmt/format.h>

#include <sstream>

#include "plan/kernel_plan.hpp"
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

std::string solver_text(const detail::PcaRoute& route) {
  if (route.krylov) return "krylov";
  return !route.lanczos ? "coordinates" : route.skips_projection ? "lanczos at once" : "lanczos";
}

std::string solver_text(const detail::RegressionRoute& route) {
  if (!route.whole_span) return "coordinates";
  return route.skips_projection ? "whole span at once" : "whole span";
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
        return text_of(plan_projection(options_from<FeatureOptions>(settings).projection, {}, facts));
      },
      {
          {"", radial(200), "whole 200 of 200"},
          {"", radial(201), "landmarks up to 201 of 201"},
          {"", radial(4000), "landmarks up to 4000 of 4000"},
          {"", radial(4010), "landmarks up to 2000 of 4010"},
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
        return text_of(plan_covariance(options_from<GramOptions>(settings), facts).stages);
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
          {"method=auto kernel=poly", linear(100), "column-screen > polarized"},
          {"method=auto estimator=catoni", linear(100), "none > catoni"},
          {"method=empirical contamination=0", linear(100), "none > empirical"},
          {"method=empirical row_policy=screen", linear(100), "screen > empirical"},
      });
}

TEST_CASE("the plan of a PCA") {
  check_plans(
      [](const Settings& settings, const Facts& facts) {
        const detail::PcaRoute route = plan_pca(options_from<PcaOptions>(settings), facts);
        return fmt::format("{}; {}", text_of(route.stages), solver_text(route));
      },
      {
          {"n_components=3", radial(5000), "none > empirical; lanczos"},
          {"", radial(5000), "none > empirical; coordinates"},
          {"n_components=3", radial(30'001), "none > empirical; coordinates"},
          {"n_components=3", radial(5000, 1e8), "none > empirical; coordinates"},
          {"n_components=3 rank=100", radial(5000), "none > empirical; coordinates"},
          {"n_components=3 projection=exact", radial(5000), "none > empirical; lanczos at once"},
          {"n_components=3 contamination=0.1", radial(5000), "screen > empirical; coordinates"},
          {"n_components=3 method=catoni projection=exact", radial(500), "none > catoni; coordinates"},
          {"n_components=3", linear(5000), "screen > downweighted; coordinates"},
          {"contamination=0", linear(5000), "none > downweighted; coordinates"},
          {"method=spherical contamination=0.1", linear(5000), "screen > spherical; coordinates"},
          {"method=empirical projection=exact", polynomial(500, 66), "none > empirical; coordinates"},
          {"method=empirical projection=exact", polynomial(50, 66), "none > empirical; lanczos at once"},
      });
}

TEST_CASE("the plan of a regression") {
  check_plans(
      [](const Settings& settings, const Facts& facts) {
        constexpr std::array kCriteria{"leave-one-out", "likelihood", "folds", "lepski"};
        const RegressionOptions options = options_from<RegressionOptions>(settings);
        const auto given = detail::given_strength(detail::filter_part(options), 1);
        const detail::RegressionRoute route =
            plan_regression(options, facts, given ? std::vector{*given} : std::vector<detail::Strength>());
        return fmt::format(
            "{}; {}; {}{}", text_of(route.stages),
            given ? "given" : kCriteria.at(static_cast<std::size_t>(route.selection.criterion)),
            solver_text(route), route.parts_targets ? "; apart" : "");
      },
      {
          {"", radial(4000), "bias-corrected > empirical; likelihood; coordinates"},
          {"", radial(5000), "bias-corrected > empirical; likelihood; whole span"},
          {"", radial(100'001), "bias-corrected > empirical; likelihood; coordinates"},
          {"gamma=1 alpha=1", radial(40'000), "bias-corrected > empirical; given; whole span"},
          {"gamma=1 alpha=1", radial(5000, 1e8), "bias-corrected > empirical; given; whole span"},
          {"gamma=1 rank=900", radial(40'000), "bias-corrected > empirical; likelihood; coordinates"},
          {"kernel=linear", learned(500), "bias-corrected > empirical; likelihood; coordinates"},
          {"kernel=linear", learned(700), "bias-corrected > empirical; likelihood; whole span"},
          {"kernel=linear", learned(50'000, 1e7), "bias-corrected > empirical; likelihood; coordinates"},
          {"gamma=1 alpha=1", radial(5000), "bias-corrected > empirical; given; whole span"},
          {"gamma=1 alpha=0", radial(5000), "bias-corrected > empirical; given; coordinates"},
          {"gamma=1 alpha=1 projection=exact", radial(5000),
           "bias-corrected > empirical; given; coordinates"},
          {"method=empirical alpha=1 projection=exact", radial(5000),
           "none > empirical; given; whole span at once"},
          {"method=empirical", radial(5000), "none > empirical; leave-one-out; whole span"},
          {"method=empirical folds=3", radial(40'000), "none > empirical; folds; whole span"},
          {"method=empirical regularization=0.1,0.01", radial(5000),
           "none > empirical; leave-one-out; whole span"},
          {"method=empirical regularization=0.1,1e-15", radial(5000),
           "none > empirical; leave-one-out; coordinates"},
          {"method=empirical alpha=1e-15 projection=exact", radial(5000),
           "none > empirical; given; coordinates"},
          {"method=empirical filter=landweber", radial(5000), "none > empirical; folds; coordinates"},
          {"method=empirical regularization=lepski", radial(5000), "none > empirical; lepski; coordinates"},
          {"method=catoni", radial(5000), "none > catoni; folds; coordinates; apart"},
          {"estimator=clipped", radial(5000), "none > clipped; folds; coordinates; apart"},
          {"method=reweighted", radial(5000), "reweighted > empirical; leave-one-out; whole span; apart"},
          {"kernel=linear contamination=0.1", linear(500),
           "residual-screen, bias-corrected > empirical; likelihood; coordinates; apart"},
          {"kernel=linear contamination=0.1 row_policy=screen estimator=catoni", linear(500),
           "screen > catoni; folds; coordinates; apart"},
      });
}

TEST_CASE("the whole span takes the preconditioner that costs least") {
  const auto plan = [](Index rows, std::optional<double> regularization, Index targets = 1) {
    Facts facts = radial(rows);
    facts.targets = targets;
    const detail::VecchiaPlan found = plan_whole_span(facts, regularization).value().preconditioner;
    return found.cluster_rows == rows ? "direct" : fmt::format("{} neighbours", found.most_neighbours);
  };
  CHECK(plan(1000, 1e-4) == "direct");
  CHECK(plan(1000, {}) == "128 neighbours");
  CHECK(plan(5000, 1e-4) == "128 neighbours");
  CHECK(plan(5000, 1e-4, 200) == "direct");
  CHECK(plan(5000, 1e-12) == "direct");
  CHECK(plan(30'000, {}) == "768 neighbours");
}

TEST_CASE("only the options of the kernel's own stage decide whether it is learned") {
  const auto is_learned = [](const char* text) {
    return takes_codes(options_from<RegressionOptions>(settings_in(text)));
  };
  for (const char* text :
       {"", "method=auto", "kernel=auto", "contamination=0.1", "missing=impute", "fit_intercept=false",
        "alpha=1", "folds=5", "regularization=0.1", "method=empirical", "filter=landweber steps=5", "rank=50",
        "n_blocks=2", "estimator=catoni", "loss=poisson"}) {
    CHECK_MESSAGE(is_learned(text), text);
  }
  for (const char* text : {"kernel=rbf", "gamma=1", "scale=robust", "projection=fourier"}) {
    CHECK_MESSAGE(!is_learned(text), text);
  }
  CHECK(takes_codes({}));
}

TEST_CASE("stages without meaning are refused by name") {
  const auto plan = [](const char* text) {
    return plan_regression(options_from<RegressionOptions>(settings_in(text)), linear(50), {});
  };
  CHECK_ERROR(OptionError, plan("row_policy=residual-screen"), "it needs contamination");
  CHECK_ERROR(OptionError, plan("row_policy=screen contamination=0"), "every row is real");
  CHECK_ERROR(OptionError, plan("row_policy=sieve"), "row_policy = sieve: must be one of bias-corrected");
  CHECK_ERROR(OptionError, plan("estimator=spherical"), "for a PCA fit alone");
  CHECK_ERROR(
      OptionError,
      plan_pca(options_from<PcaOptions>(settings_in("method=spherical estimator=catoni")), linear(50)),
      "give one");
}
