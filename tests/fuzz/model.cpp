// A file that loads must save to a file that loads, and must be safe to use.
#include <cstdint>
#include <cstdlib>
#include <optional>

#include "../io/reseal.hpp"
#include "gramian/error.hpp"
#include "gramian/model_file.hpp"

namespace {

using namespace gramian;

template <class Model>
void use(const Model& model, const Rows& x) {
  if constexpr (requires { model.predict(x); }) {
    static_cast<void>(model.predict(x, {.n_jobs = 1}));
  } else {
    static_cast<void>(model.transform(x, {.n_jobs = 1}));
  }
}
void use(const GramEstimate& model, const Rows& x) { static_cast<void>(model.mahalanobis(x, {.n_jobs = 1})); }
void use(const OutlierDetector& model, const Rows& x) { static_cast<void>(model.scores(x, {.n_jobs = 1})); }
void use(const KernelPca& model, const Rows& x) {
  static_cast<void>(model.inverse_transform(model.transform(x, {.n_jobs = 1}), {.n_jobs = 1}));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::optional<StoredModel> stored;
  try {
    stored = model_from_bytes(test::resealed(std::string(data, data + size)));
  } catch (const Error&) {
    return 0;
  }
  if (model_from_bytes(model_to_bytes(*stored)).model.index() != stored->model.index()) std::abort();
  try {
    std::visit([](const auto& model) { use(model, RowMatrix::Constant(2, model.n_columns(), 0.5)); },
               stored->model);
  } catch (const Error&) {
    return 0;  // as when a result overflows
  }
  return 0;
}
