#include "options/fields.hpp"

#include <algorithm>
#include <cmath>

#include "core/machine.hpp"
#include "core/parse.hpp"
#include "kernel/definition.hpp"
#include "solve/filter_definition.hpp"

namespace gramian::detail {
namespace {

// The given values of the parameters that any kernel, or any filter, declares. One that the chosen kind
// lacks is idle, and must still suit some kind.
template <class Definition>
Parameters given_parameters(SettingsReader& in, const Registry<Definition>& registry) {
  Parameters given;
  for (const auto& [name, owners] : parameters_in(registry)) {
    const Parameter* loosest = nullptr;
    for (const auto& [kind, each] : owners) {
      if (loosest == nullptr || loosest->is_whole) loosest = each;
    }
    if (const auto value = in.number(name)) loosest->validate(given[name] = *value);
  }
  return given;
}

template <class Definition>
Parameters declared_by(const Definition& definition, Parameters given) {
  std::erase_if(
      given, [&](const auto& each) { return find_parameter(definition.parameters, each.first) == nullptr; });
  return given;
}

// A product of names and weights, such as "0.5 * linear".
Kernel read_term(SettingsReader& in, std::string_view term, const Parameters& given) {
  std::optional<Kernel> product;
  std::optional<double> weight;
  for (const std::string& factor : split_trimmed(term, '*')) {
    if (const auto number = parse_exactly<double>(factor)) {
      weight = weight.value_or(1) * *number;
      continue;
    }
    const KernelDefinition& definition = kernel_registry().at(factor == "polynomial" ? "poly" : factor);
    const Kernel leaf = named_kernel(definition.name, declared_by(definition, given));
    product = product ? *product * leaf : leaf;
  }
  if (!product) in.refuse("kernel", "each term needs the name of a kernel");
  return weight ? *weight * *product : *product;
}

void read_landmarks(SettingsReader& in, Projection& projection) {
  const Setting* landmarks = in.find("landmarks");
  if (const auto* points = std::get_if<RowMatrix>(landmarks)) {
    projection.landmarks = *points;
  } else if (std::get_if<double>(landmarks) != nullptr) {
    in.refuse("landmarks", "must be points or a list of row numbers; their count is rank");
  } else if (const auto rows = in.list("landmarks")) {
    if (!std::all_of(rows->begin(), rows->end(),
                     [](double row) { return row == std::floor(row) && std::abs(row) < 1e15; })) {
      in.refuse("landmarks", "a list must hold row numbers; give points as a matrix");
    }
    projection.landmark_rows = std::vector<Index>(rows->begin(), rows->end());
  }
}

// A word other than "auto".
std::optional<std::string> chosen_word(SettingsReader& in, std::string_view name) {
  auto word = in.word(name);
  if (word == "custom") in.refuse(name, "it was a function, which a model file does not hold; pass it again");
  return word == "auto" ? std::nullopt : word;
}

}  // namespace

void read_field(SettingsReader& in, std::string_view name, bool& value) {
  value = in.flag(name).value_or(value);
}

void read_field(SettingsReader& in, std::string_view name, std::uint64_t& seed) {
  const auto given = in.number<Index>(name);
  if (!given) return;
  if (*given < 0) in.refuse(name, "must be 0 or more");
  seed = static_cast<std::uint64_t>(*given);
}

void read_field(SettingsReader& in, std::string_view name, std::vector<double>& values) {
  values = in.list(name).value_or(values);
}

void read_field(SettingsReader& in, std::string_view name, std::optional<Vector>& values) {
  if (const auto list = in.list(name)) values = Eigen::Map<const Vector>(list->data(), std::ssize(*list));
}

void read_field(SettingsReader& in, std::string_view name, std::optional<Scale>& scale) {
  if (chosen_word(in, name)) read_field(in, name, scale.emplace());
}

void read_field(SettingsReader& in, std::string_view name, std::optional<Missing>& missing) {
  if (in.word(name)) read_field(in, name, missing.emplace());
}

void read_field(SettingsReader& in, std::string_view name, std::optional<Method>& method) {
  if (in.word(name)) read_field(in, name, method.emplace());
}

void read_field(SettingsReader& in, std::string_view name, Regularization& regularization) {
  if (in.word(name) == "lepski") {
    regularization = Lepski{};
  } else if (const auto values = in.list(name)) {
    regularization = values->size() == 1 ? Regularization(values->front()) : Regularization(*values);
  }
}

void read_field(SettingsReader& in, std::string_view name, GramEstimator& estimator) {
  if (const auto word = chosen_word(in, name)) estimator = named_estimator(*word);
}

void read_field(SettingsReader& in, std::string_view name, RowPolicy& policy) {
  if (const auto word = chosen_word(in, name)) policy = *word;
}

// A sum of terms, such as "rbf + 0.5 * linear". All share the same parameters.
void read_field(SettingsReader& in, std::string_view name, Kernel& kernel) {
  const Parameters given = given_parameters(in, kernel_registry());
  if (const auto* custom = std::get_if<CustomKernel>(in.find(name))) {
    kernel = *custom;
    return;
  }
  if (const auto* fitted = std::get_if<FittedKernel>(in.find(name))) {
    kernel = *fitted;
    return;
  }
  const auto word = in.word(name);
  if (kernel.is<Learned>() && !word) {
    if (given.contains("gamma")) kernel = Rbf{given.at("gamma")};
    return;
  }
  const std::vector<std::string> terms = split_trimmed(word.value_or(kernel.name()), '+');
  kernel = read_term(in, terms.front(), given);
  for (std::size_t i = 1; i < terms.size(); ++i) kernel = kernel + read_term(in, terms[i], given);
}

void read_field(SettingsReader& in, std::string_view name, Filter& filter) {
  const Parameters given = given_parameters(in, filter_registry());
  if (const auto* custom = std::get_if<CustomFilter>(in.find(name))) {
    filter = *custom;
    return;
  }
  const FilterDefinition& definition = filter_registry().at(in.word(name).value_or(filter_name(filter)));
  filter = named_filter(definition.name, declared_by(definition, given));
}

void read_field(SettingsReader& in, std::string_view name, Projection& projection) {
  if (name == "landmarks") {
    read_landmarks(in, projection);
  } else if (const auto* subspace = std::get_if<RowMatrix>(in.find(name))) {
    projection.subspace = *subspace;
  } else {
    read_field(in, name, projection.kind);
  }
}

void read_field(SettingsReader& in, std::string_view name, Resources& resources) {
  if (name == "memory") {
    resources.memory = in.bytes(name);
  } else if (const auto threads = in.number<int>(name)) {
    // As in scikit-learn: -1 is all cores, -2 all but one.
    resources.n_jobs = *threads < 0 ? std::max(1, default_threads() + 1 + *threads) : *threads;
  }
}

}  // namespace gramian::detail
