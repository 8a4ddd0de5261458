#pragma once

#include "gramian/model_file.hpp"

namespace gramian::detail {

// Throws DataError unless the arrays and the schema fit each other, so that the model is safe to use.
void check_consistency(const StoredModel& stored);

}  // namespace gramian::detail
