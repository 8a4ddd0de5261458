// Every row counts in full, whatever the method would do.
#include "robust/row_policy.hpp"

namespace gramian::detail {
namespace {

const bool has_no_policy = row_policy_registry().add(
    {.name = "none", .apply = [](const PolicyInput&, CountedRows&, Diagnostics&) {}, .keeps_weights = true});

}  // namespace
}  // namespace gramian::detail
