// What a fitted OutlierDetector can do.
#include "core/checks.hpp"
#include "core/context.hpp"
#include "models/states.hpp"

namespace gramian {
namespace detail {
namespace {

// `width` numbers for each row of x, which `of_scaled` gives for blocks of the map's inputs, on all threads.
Matrix by_blocks(const FeatureMap& map, const AnyRows& x, Index width,
                 const std::function<Matrix(const Rows&)>& of_scaled) {
  map.check_rows(x);
  Matrix all(x.rows(), width);
  parallel_ranges(x.rows(), map.block_rows(), [&](Range r) {
    all.middleRows(r.begin, r.size) = of_scaled(map.kernel_inputs(x.middleRows(r.begin, r.size)));
    Context::report(static_cast<double>(r.begin) / static_cast<double>(x.rows()));
  });
  check_result(all, "an outlier score");
  return all;
}

Vector own_scores(const OutlierDetector::State& state, const Rows& rows) {
  return std::visit([&](const auto& detector) { return detector.scores(rows); }, state.detector);
}

}  // namespace
}  // namespace detail

Vector OutlierDetector::scores(const AnyRows& x, const Resources& resources) const {
  const detail::Context context(resources);
  return detail::by_blocks(state_->map, x, 1, [&](const Rows& rows) {
    const Vector own = detail::own_scores(*state_, rows);
    return state_->relations ? Vector(own.cwiseMax(state_->limit * state_->relations->scores(rows))) : own;
  });
}

Matrix OutlierDetector::contributions(const AnyRows& x, const Resources& resources) const {
  const detail::Context context(resources);
  const Matrix parts = detail::by_blocks(state_->map, x, n_columns(), [&](const Rows& rows) {
    Matrix own =
        std::visit([&](const auto& detector) { return detector.contributions(rows); }, state_->detector);
    if (const auto& relations = state_->relations) {
      relations->share_out(rows, detail::own_scores(*state_, rows) / state_->limit, own);
    }
    return own;
  });
  return detail::as_shares(parts, detail::to_dense(x));
}

double OutlierDetector::limit() const { return state_->limit; }
Index OutlierDetector::n_columns() const { return state_->map.n_columns(); }
const Vector& OutlierDetector::column_scale() const { return state_->map.scale; }
const Report& OutlierDetector::report() const { return state_->report; }

}  // namespace gramian
