#include <sstream>

#include "core/quantile.hpp"
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;
using namespace std::string_literals;

TEST_CASE("options are read from text") {
  const RegressionOptions options = options_from<RegressionOptions>({{"kernel", "RBF + 0.5 * linear * poly"s},
                                                                     {"degree", 2.0},
                                                                     {"filter", "nu_method"s},
                                                                     {"order", "1.5"s},
                                                                     {"regularization", "0.1, 1e-3"s},
                                                                     {"fit_intercept", "false"s},
                                                                     {"memory", "1.5 GB"s}});
  CHECK(options.kernel.name() == "rbf + 0.5 * linear * poly");
  CHECK(std::get<NuMethod>(options.filter).order == 1.5);
  CHECK(std::get<std::vector<double>>(options.regularization) == std::vector{0.1, 1e-3});
  CHECK(!options.fit_intercept);
  CHECK(options.resources.memory == 1'500'000'000U);
  CHECK(options_from<GramOptions>({}).kernel.is<Linear>());
}

TEST_CASE("settings without effect are named, and the same ones pass where they have one") {
  const auto idle = [](const Settings& settings) {
    return idle_settings(settings, options_from<RegressionOptions>(settings));
  };
  CHECK(idle({{"degree", 2.0}, {"gamma", 1.0}}) == std::vector{"degree"s});
  CHECK(idle({{"rank", 5.0}, {"tol", 0.1}, {"basis", "legendre"s}}) == std::vector{"basis"s, "tol"s});
  CHECK(idle({{"projection", "fourier"s}, {"sampler", "uniform"s}, {"tol", 0.1}}) == std::vector{"sampler"s});
  CHECK(idle({{"alpha", 1.0}, {"folds", 3.0}, {"updates", 2.0}}) == std::vector{"updates"s, "folds"s});
  CHECK(idle({{"regularization", "1,2"s}, {"folds", 3.0}, {"method", "catoni"s}, {"updates", 2.0}}).empty());
  CHECK(
      idle({{"projection", "basis"s}, {"basis", "legendre"s}, {"kernel", "linear"s}, {"tol", 0.1}}).empty());
}

TEST_CASE("a bad setting is named with its value and the rule") {
  CHECK_ERROR(OptionError, options_from<PcaOptions>({{"kernel", "sigmoid"s}}),
              "kernel = sigmoid: must be one of cosine, laplacian");
  CHECK_ERROR(OptionError, options_from<PcaOptions>({{"rank", "2.5"s}}),
              "rank = 2.5: must be a whole number");
  CHECK_ERROR(OptionError, options_from<PcaOptions>({{"gamma", "0,5"s}}), "a point for decimals");
  CHECK_ERROR(OptionError, options_from<PcaOptions>({{"memory", "lots"s}}), "memory = lots");
  CHECK_ERROR(OptionError, options_from<PcaOptions>({{"n_blocks", 4.0}}),
              "n_blocks = 4: PCA has no such option");
  CHECK_ERROR(OptionError, options_from<GramOptions>({{"alpha", 1.0}}), "no such option");
}

TEST_CASE("a report survives JSON") {
  const Report report =
      fit_kernel_pca(student(60, 3, 1, 1), {.kernel = Linear{}, .n_components = 2}).report();
  const Report copy = Report::from_json(report.to_json());
  CHECK((copy.entries() == report.entries()));
  CHECK(copy.notes() == report.notes());
  CHECK(copy.warnings().size() == report.warnings().size());
  std::ostringstream text;
  text << copy;
  CHECK(text.str().find("n_samples            60") != std::string::npos);
}

TEST_CASE("a weighted median is the median of repeated values") {
  CHECK(detail::median(vector_of({5, 1, 9, 3}), vector_of({1, 1, 1, 1})) == 4);
  CHECK(detail::median(vector_of({5, 1, 9, 3}), vector_of({1, 3, 2, 0})) == 3);
  CHECK(detail::median(vector_of({5, 1, 9}), vector_of({1, 1, 3})) == 9);
  CHECK(detail::positive_median(vector_of({0, 0, 0, 7}), vector_of({1, 1, 1, 1})) == 7);
}
