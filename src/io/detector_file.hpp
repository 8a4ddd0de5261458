// An outlier detector's arrays in a model file. Both directions throw DataError unless they fit each other.
#pragma once

#include <variant>

#include "io/safetensors.hpp"
#include "outliers/detector.hpp"
#include "outliers/relations.hpp"
#include "outliers/release_1_1.hpp"

namespace gramian::detail {

// Of a table with `width` columns.
void transfer_detector(TensorWriter& file, const std::variant<Detector, Detector11>& detector, Index width);
void transfer_detector(const TensorReader& file, std::variant<Detector, Detector11>& detector, Index width);

void transfer_relations(TensorWriter& file, const std::optional<Relations>& relations, Index width);
void transfer_relations(const TensorReader& file, std::optional<Relations>& relations, Index width);

}  // namespace gramian::detail
