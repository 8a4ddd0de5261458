#include "gram/method_options.hpp"

#include <array>

#include "core/checks.hpp"

namespace gramian::detail {

std::string method_name(Method method) {
  static constexpr std::array kNames{"auto", "empirical", "catoni", "spherical", "reweighted"};
  return kNames.at(static_cast<std::size_t>(method));
}

void validate_epsilon(double epsilon) {
  check_option(epsilon > 0 && epsilon < 1, "epsilon", epsilon, "must lie strictly between 0 and 1");
}

void validate_method(Method method, double epsilon, int updates, const std::optional<double>& contamination,
                     bool has_own_estimator) {
  validate_epsilon(epsilon);
  check_option(updates >= 1 && updates <= 1000, "updates", updates, "must be from 1 to 1000");
  check_option(!contamination || method != Method::empirical, "contamination", contamination.value_or(0),
               "method = empirical withstands none; use auto");
  check_option(!has_own_estimator || method == Method::catoni, "method", method_name(method),
               "your own estimator takes the place of Giulini's, so it needs method = catoni");
}

void report_method(Report& report, Method method, double epsilon, int updates,
                   const std::optional<double>& contamination) {
  report.set("method", method_name(method));
  if (method == Method::catoni || method == Method::reweighted) report.set("epsilon", epsilon);
  if (method == Method::catoni) report.set("updates", std::int64_t{updates});
  if (contamination) report.set("contamination", *contamination);
}

}  // namespace gramian::detail
