#include "io/metadata.hpp"

#include <fmt/core.h>

#include <limits>
#include <nlohmann/json.hpp>

#include "gramian/error.hpp"
#include "io/safetensors.hpp"

namespace gramian::detail {
namespace {

using nlohmann::json;

json described(const Kernel& kernel);

json described(const std::vector<Kernel>& kernels) {
  json list = json::array();
  for (const Kernel& kernel : kernels) list.push_back(described(kernel));
  return list;
}

struct KernelDescriber {
  static json named(const char* name) { return {{"name", name}}; }
  static json named(const char* name, const std::optional<double>& gamma, json rest = json::object()) {
    rest["name"] = name;
    if (gamma) rest["gamma"] = *gamma;
    return rest;
  }

  json operator()(const Rbf& k) const { return named("rbf", k.gamma); }
  json operator()(const Linear&) const { return named("linear"); }
  json operator()(const Polynomial& k) const {
    return named("poly", k.gamma, {{"degree", k.degree}, {"coef0", k.coef0}});
  }
  json operator()(const Laplacian& k) const { return named("laplacian", k.gamma); }
  json operator()(const Matern& k) const { return named("matern", k.gamma, {{"nu", k.nu}}); }
  json operator()(const Cosine&) const { return named("cosine"); }
  json operator()(const Sobolev&) const { return named("sobolev"); }
  json operator()(const Precomputed&) const { return named("precomputed"); }
  json operator()(const CustomKernel&) const { return named("custom"); }
  json operator()(const KernelSum& k) const {
    return named("sum", {}, {{"terms", described(k.terms)}, {"weights", k.weights}});
  }
  json operator()(const KernelProduct& k) const {
    return named("product", {}, {{"factors", described(k.factors)}});
  }
};

json described(const Kernel& kernel) { return std::visit(KernelDescriber{}, kernel.form()); }

void require_of_kernel(bool holds, std::string_view part) {
  if (!holds) throw DataError(fmt::format("its kernel has an invalid {}", part));
}

class KernelParser {
 public:
  explicit KernelParser(const std::vector<CustomKernel>& custom) : custom_(custom) {}

  Kernel parse(const json& entry) {
    const auto name = entry.at("name").get<std::string>();
    if (name == "rbf") return Rbf{gamma(entry)};
    if (name == "linear") return Linear{};
    if (name == "poly") return Polynomial{degree(entry), gamma(entry), entry.at("coef0").get<double>()};
    if (name == "laplacian") return Laplacian{gamma(entry)};
    if (name == "matern") return Matern{nu(entry), gamma(entry)};
    if (name == "cosine") return Cosine{};
    if (name == "sobolev") return Sobolev{};
    if (name == "precomputed") return Precomputed{};
    if (name == "custom") {
      return ++custom_count_ <= custom_.size() ? custom_[custom_count_ - 1] : CustomKernel{};
    }
    if (name == "product") return KernelProduct{parts(entry.at("factors"))};
    require_of_kernel(name == "sum", "name");
    KernelSum sum{parts(entry.at("terms")), entry.at("weights").get<std::vector<double>>()};
    require_of_kernel(sum.terms.size() == sum.weights.size(), "number of weights");
    return sum;
  }

  [[nodiscard]] std::size_t custom_count() const { return custom_count_; }

 private:
  static double gamma(const json& entry) {
    const auto value = entry.at("gamma").get<double>();
    require_of_kernel(value > 0, "gamma");
    return value;
  }
  static int degree(const json& entry) {
    const json& value = entry.at("degree");
    require_of_kernel(value.is_number_unsigned() && value.get<double>() <= std::numeric_limits<int>::max(),
                      "degree");
    return value.get<int>();
  }
  static double nu(const json& entry) {
    const auto value = entry.at("nu").get<double>();
    require_of_kernel(value == 0.5 || value == 1.5 || value == 2.5, "nu");
    return value;
  }
  std::vector<Kernel> parts(const json& list) {
    require_of_kernel(list.is_array() && !list.empty(), "list of parts");
    std::vector<Kernel> kernels;
    for (const json& entry : list) {
      kernels.push_back(parse(entry));
      require_of_kernel(!kernels.back().is<Precomputed>(), "part");
    }
    return kernels;
  }

  const std::vector<CustomKernel>& custom_;
  std::size_t custom_count_ = 0;
};

template <class Reader>
auto read_json(std::string_view text, std::string_view what, Reader reader) {
  check_json_limits(text, kMaxModelHeaderBytes);
  try {
    return reader(json::parse(text));
  } catch (const json::exception& error) {
    throw DataError(fmt::format("its {} is damaged (JSON error {})", what, error.id));
  }
}

}  // namespace

std::string kernel_to_json(const Kernel& kernel) { return described(kernel).dump(); }

Kernel kernel_from_json(std::string_view text, const std::vector<CustomKernel>& custom) {
  KernelParser parser(custom);
  Kernel kernel = read_json(text, "kernel", [&](const json& entry) { return parser.parse(entry); });
  if (parser.custom_count() != custom.size()) {
    throw OptionError(fmt::format(
        "the model uses {} custom kernel(s), and {} were given: a model file holds no code, so each must be "
        "passed in when it is loaded",
        parser.custom_count(), custom.size()));
  }
  for (const CustomKernel& given : custom) {
    if (!given.tile) throw OptionError("a custom kernel needs its tile function");
  }
  return kernel;
}

std::string schema_to_json(const Schema& schema) {
  json columns = json::array();
  for (const Schema::Column& column : schema.columns) {
    columns.push_back({{"name", column.name}});
    if (!column.levels.empty()) columns.back()["levels"] = column.levels;
  }
  json object = {{"columns", std::move(columns)}, {"targets", schema.targets}};
  if (schema.headerless_width) object["headerless_width"] = *schema.headerless_width;
  return object.dump();
}

Schema schema_from_json(std::string_view text) {
  return read_json(text, "schema", [](const json& object) {
    using Names = std::vector<std::string>;
    Schema schema{.targets = object.at("targets").get<Names>()};
    for (const json& column : object.at("columns")) {
      schema.columns.push_back({column.at("name").get<std::string>(), column.value("levels", Names{})});
    }
    if (const auto width = object.find("headerless_width"); width != object.end()) {
      if (!width->is_number_unsigned()) throw DataError("its schema is damaged: a width is not a count");
      schema.headerless_width = width->get<Index>();
    }
    return schema;
  });
}

bool is_utf8(std::string_view text) {
  try {
    return !json(text).dump().empty();
  } catch (const json::type_error&) {
    return false;
  }
}

}  // namespace gramian::detail
