// Each throws OptionError for a field that breaks its rule, or a combination without meaning.
#pragma once

#include "gramian/cells.hpp"
#include "gramian/classifier.hpp"

#include "gramian/gram_operator.hpp"
#include "gramian/outliers.hpp"
#include "gramian/spectral.hpp"

namespace gramian::detail {

void validate(const FeatureOptions& options);
void validate(const GramOptions& options);
void validate(const PcaOptions& options);
void validate(const RegressionOptions& options);
void validate(const ClassifierOptions& options);
void validate(const OutlierOptions& options);
void validate(const CellOptions& options);
void validate(const EmbeddingOptions& options);
void validate(const ClusteringOptions& options);
void validate(const OperatorOptions& options);
void validate(const ShrinkageOptions& options);
void validate(const ComponentOptions& options);
void validate(const FilterOptions& options);

}  // namespace gramian::detail
