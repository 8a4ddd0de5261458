#include "io/metadata.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/names.hpp"
#include "gramian/error.hpp"
#include "io/safetensors.hpp"
#include "kernel/definition.hpp"
#include "kernel/learned.hpp"

namespace gramian::detail {
namespace {

using nlohmann::json;

json described(const Kernel& kernel);

json described(const std::vector<Kernel>& kernels) {
  json list = json::array();
  for (const Kernel& kernel : kernels) list.push_back(described(kernel));
  return list;
}

json described(const Kernel& kernel) {
  if (const auto* sum = std::get_if<KernelSum>(&kernel.form())) {
    return {{"name", "sum"}, {"terms", described(sum->terms)}, {"weights", sum->weights}};
  }
  if (const auto* product = std::get_if<KernelProduct>(&kernel.form())) {
    return {{"name", "product"}, {"factors", described(product->factors)}};
  }
  if (const Learned* learned = learned_of(kernel)) {
    const auto list = [](const auto& array) {
      return std::vector(array.data(), array.data() + array.size());
    };
    return {{"name", "learned"},
            {"numeric", learned->numeric},
            {"weights", list(learned->weights)},
            {"variances", list(learned->variances)}};
  }
  const Leaf leaf = leaf_of(kernel);
  json entry = {{"name", leaf.definition.name}};
  if (!leaf.definition.is_registered() && !leaf.parameters.empty()) entry["parameters"] = leaf.parameters;
  for (const Parameter& parameter : leaf.definition.parameters) {
    const auto value = value_of(leaf.parameters, parameter.name);
    if (value) entry[parameter.name] = parameter.is_whole ? json(std::lround(*value)) : json(*value);
  }
  return entry;
}

json described(const Schema::Column& dates) {
  json entry = {{"zone", dates.clock.value().zone}, {"origin", dates.origin}, {"cycles", json::array()}};
  if (const auto offset = dates.clock.value().utc_offset) entry["utc_offset"] = *offset;
  if (!dates.date_format.empty()) entry["format"] = dates.date_format;
  for (const Cycle cycle : dates.cycles) entry["cycles"].push_back(name_of(cycle));
  return entry;
}

void read_dates(const json& entry, Schema::Column& dates) {
  Clock& clock = dates.clock.emplace(Clock{entry.at("zone").get<std::string>()});
  if (entry.contains("utc_offset")) clock.utc_offset = entry.at("utc_offset").get<double>();
  dates.date_format = entry.value("format", "");
  dates.origin = entry.at("origin").get<double>();
  const Names known = names_of(Cycle{});
  for (const json& name : entry.at("cycles")) {
    const auto cycle = std::ranges::find(known, name.get<std::string>());
    if (cycle == known.end()) throw DataError("its schema has a cycle of an unknown kind");
    dates.cycles.push_back(static_cast<Cycle>(cycle - known.begin()));
  }
}

void require_of_kernel(bool holds, std::string_view part) {
  if (!holds) throw DataError(fmt::format("its kernel has an invalid {}", part));
}

class KernelParser {
 public:
  explicit KernelParser(const std::vector<CustomKernel>& custom) : custom_(custom) {}

  Kernel parse(const json& entry) {
    const auto name = entry.at("name").get<std::string>();
    if (kernel_registry().contains(name)) return leaf(kernel_registry().at(name), entry);
    if (name == "custom") return own(entry);
    if (name == "learned") return learned(entry);
    if (name == "product") return KernelProduct{parts(entry.at("factors"))};
    require_of_kernel(name == "sum", "name");
    KernelSum sum{parts(entry.at("terms")), entry.at("weights").get<std::vector<double>>()};
    require_of_kernel(sum.terms.size() == sum.weights.size(), "number of weights");
    return sum;
  }

  [[nodiscard]] std::size_t custom_count() const { return custom_count_; }

 private:
  static Kernel leaf(const KernelDefinition& definition, const json& entry) {
    Parameters parameters;
    for (const Parameter& parameter : definition.parameters) {
      try {
        parameter.validate(parameters[parameter.name] = entry.at(parameter.name).get<double>());
      } catch (const OptionError&) {
        require_of_kernel(false, parameter.name);
      }
    }
    return named_kernel(definition.name, parameters);
  }
  static Kernel learned(const json& entry) {
    const auto weights = entry.at("weights").get<std::vector<double>>();
    const auto variances = entry.at("variances").get<std::vector<double>>();
    const auto numeric = entry.at("numeric").get<double>();
    // Format version 2 has no product term.
    const Index radial = std::ssize(variances);
    const Index inputs = std::ssize(weights) / (radial + 1);
    require_of_kernel(inputs > 0 && inputs * (radial + 1) == std::ssize(weights) &&
                          (radial == kRadialTerms || radial == kProductTerm) && numeric >= 0 &&
                          numeric <= static_cast<double>(inputs),
                      "shape");
    const Eigen::Map<const RowMatrix> stored(weights.data(), inputs, radial + 1);
    Learned kernel{static_cast<Index>(numeric), RowMatrix::Zero(inputs, kLearnedTerms),
                   Vector::Zero(kRadialTerms)};
    kernel.weights.leftCols(radial) = stored.leftCols(radial);
    kernel.weights.rightCols(1) = stored.rightCols(1);
    kernel.variances.head(radial) = Eigen::Map<const Vector>(variances.data(), radial);
    require_of_kernel(kernel.weights.minCoeff() >= 0 && kernel.variances.minCoeff() >= 0, "weight");
    return kernel;
  }

  CustomKernel own(const json& entry) {
    CustomKernel kernel = ++custom_count_ <= custom_.size() ? custom_[custom_count_ - 1] : CustomKernel{};
    if (entry.contains("parameters")) kernel.parameters = entry.at("parameters").get<Parameters>();
    return kernel;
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
    if (!given.tile && !given.parametric) throw OptionError("a custom kernel needs its tile function");
  }
  return kernel;
}

std::string schema_to_json(const Schema& schema) {
  json columns = json::array();
  for (const Schema::Column& column : schema.columns) {
    columns.push_back({{"name", column.name}});
    if (!column.levels.empty()) columns.back()["levels"] = column.levels;
    if (!column.shares.empty()) columns.back()["shares"] = column.shares;
    if (column.clock) columns.back()["dates"] = described(column);
    if (column.left_out) columns.back()["left_out"] = *column.left_out;
    if (!column.unit.empty()) columns.back()["unit"] = column.unit;
    if (column.bare_limit) columns.back()["bare_limit"] = *column.bare_limit;
    if (column.doubts_per_cents) columns.back()["doubts_per_cents"] = true;
    if (column.gaps > 0) columns.back()["gaps"] = column.gaps;
  }
  json object = {{"columns", std::move(columns)}, {"targets", schema.targets}};
  if (schema.headerless_width) object["headerless_width"] = *schema.headerless_width;
  if (schema.has_codes) object["has_codes"] = true;
  if (!schema.gap_codes.empty()) object["gap_codes"] = schema.gap_codes;
  if (schema.thousands) object["thousands"] = std::string(1, *schema.thousands);
  if (schema.first_index) object["first_index"] = *schema.first_index;
  return object.dump();
}

Schema schema_from_json(std::string_view text) {
  return read_json(text, "schema", [](const json& object) {
    using Texts = std::vector<std::string>;
    Schema schema{.targets = object.at("targets").get<Texts>(),
                  .has_codes = object.value("has_codes", false),
                  .gap_codes = object.value("gap_codes", Texts{})};
    if (const std::string mark = object.value("thousands", ""); !mark.empty()) {
      schema.thousands = mark.front();
    }
    if (object.contains("first_index")) schema.first_index = object.at("first_index") == 0 ? 0 : 1;
    for (const json& column : object.at("columns")) {
      schema.columns.push_back({column.at("name").get<std::string>(), column.value("levels", Texts{}),
                                column.value("shares", std::vector<double>{})});
      if (column.contains("dates")) read_dates(column.at("dates"), schema.columns.back());
      if (column.contains("left_out")) {
        schema.columns.back().left_out = column.at("left_out").get<std::string>();
      }
      schema.columns.back().unit = column.value("unit", "");
      if (column.contains("bare_limit")) {
        schema.columns.back().bare_limit = column.at("bare_limit").get<double>();
      }
      schema.columns.back().doubts_per_cents = column.value("doubts_per_cents", false);
      schema.columns.back().gaps = column.value("gaps", Index{0});
    }
    if (const auto width = object.find("headerless_width"); width != object.end()) {
      if (!width->is_number_unsigned()) throw DataError("its schema is damaged: a width is not a count");
      schema.headerless_width = width->get<Index>();
    }
    return schema;
  });
}

std::string response_to_json(const Response& response) {
  return json{{"loss", name_of(response.loss)},
              {"power", response.power},
              {"quantiles", std::vector<double>(response.quantiles.begin(), response.quantiles.end())},
              {"has_exposure", response.has_exposure}}
      .dump();
}

Response response_from_json(std::string_view text) {
  return read_json(text, "response", [](const json& object) {
    const Names losses = names_of(Loss{});
    const auto loss = std::ranges::find(losses, object.at("loss").get<std::string>());
    if (loss == losses.end()) throw DataError("its loss is of an unknown kind");
    const auto levels = object.at("quantiles").get<std::vector<double>>();
    return Response{static_cast<Loss>(loss - losses.begin()), object.at("power").get<double>(),
                    Eigen::Map<const Vector>(levels.data(), std::ssize(levels)),
                    object.at("has_exposure").get<bool>()};
  });
}

std::string names_to_json(const std::vector<std::string>& names) { return json(names).dump(); }

std::vector<std::string> names_from_json(std::string_view text) {
  return read_json(text, "list of classes",
                   [](const json& list) { return list.get<std::vector<std::string>>(); });
}

bool is_utf8(std::string_view text) {
  try {
    return !json(text).dump().empty();
  } catch (const json::type_error&) {
    return false;
  }
}

}  // namespace gramian::detail
