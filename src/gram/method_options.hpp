// The options that all robust estimators share.
#pragma once

#include <optional>
#include <string>

#include "gramian/method.hpp"
#include "gramian/report.hpp"

namespace gramian::detail {

[[nodiscard]] std::string method_name(Method method);

void validate_epsilon(double epsilon);
void validate_method(Method method, double epsilon, int updates, const std::optional<double>& contamination,
                     bool has_own_estimator);

// Enters those that apply to the method.
void report_method(Report& report, Method method, double epsilon, int updates,
                   const std::optional<double>& contamination);

}  // namespace gramian::detail
