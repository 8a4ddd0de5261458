#include "linalg/blas_core.hpp"

#include <cblas.h>

#include <cstdlib>

extern "C" {
[[gnu::weak]] void gotoblas_dynamic_quit();
[[gnu::weak]] void gotoblas_dynamic_init();
}

namespace gramian::linalg {
namespace {

constexpr const char* kCoreVariable = "OPENBLAS_CORETYPE";

// Null if the processor has nothing better than the fallbacks.
const char* best_core() {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) return "SkylakeX";
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return "Haswell";
#endif
  return nullptr;
}

[[gnu::constructor]] void mend_at_load() { mend_blas_core(); }

}  // namespace

std::string blas_core() { return openblas_get_corename(); }

void choose_blas_core(const char* name) {
  if (gotoblas_dynamic_init == nullptr || std::getenv(kCoreVariable) != nullptr) return;
  setenv(kCoreVariable, name, 1);
  gotoblas_dynamic_quit();
  gotoblas_dynamic_init();
  unsetenv(kCoreVariable);
}

void mend_blas_core() {
  const std::string core = blas_core();
  const bool is_fallback = core == "Prescott" || core == "Katmai" || core == "Barcelona";
  if (is_fallback && best_core() != nullptr) choose_blas_core(best_core());
}

}  // namespace gramian::linalg
