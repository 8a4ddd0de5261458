#pragma once

#include "cli/session.hpp"

namespace gramian::cli {

// These learn from a sample.
void run_gram(Session& session);
void run_pca(Session& session);
void run_outliers(Session& session);
void run_fit(Session& session);
void run_classify(Session& session);
void run_bounds(Session& session);

// These read a model.
void run_predict(Session& session);
void run_explain(Session& session);
void run_info(Session& session);

}  // namespace gramian::cli
