#include "core/sample.hpp"

#include <algorithm>
#include <cmath>

#include "core/checks.hpp"
#include "core/context.hpp"
#include "core/random.hpp"

namespace gramian::detail {
namespace {

// A median of this many rows is within 1% of the whole sample's.
constexpr Index kPilotRows = 30'000;

Vector checked_weights(Index rows, const std::optional<Vector>& weights) {
  if (!weights) return Vector::Ones(rows);
  if (weights->size() != rows) {
    throw DataError(fmt::format("sample_weight has {} values, but x has {} rows", weights->size(), rows));
  }
  check_finite_columns(*weights, "sample_weight");
  for (Index row = 0; row < rows; ++row) {
    if ((*weights)(row) >= 0) continue;
    throw DataError(
        fmt::format("sample_weight is {} at row {}; it cannot be negative", (*weights)(row), row + 1));
  }
  return *weights;
}

std::shared_ptr<const Vector> checked_labels(const Sample& sample, const std::optional<Vector>& values,
                                             const char* name) {
  if (!sample.everywhere(values.has_value()) && !sample.everywhere(!values)) {
    throw DataError(fmt::format("{} is given on some processes, and not on others", name));
  }
  if (!values) return nullptr;
  if (values->size() != sample.rows()) {
    throw DataError(fmt::format("{} has {} values, but x has {} rows", name, values->size(), sample.rows()));
  }
  check_finite_columns(*values, name);
  const Vector live = sample.gather(*values, sample.live());
  if (live.minCoeff() == live.maxCoeff()) {
    throw DataError(
        fmt::format("{} is the same in every row that counts, so no rows can be held out by it", name));
  }
  return std::make_shared<const Vector>(*values);
}

}  // namespace

Sample::Sample(Index rows, const std::optional<Vector>& weights, std::uint64_t seed,
               std::shared_ptr<const Cluster> cluster)
    : weights_(checked_weights(rows, weights)), seed_(seed), cluster_(std::move(cluster)) {
  if (cluster_ && cluster_->size() == 1) cluster_.reset();
  RowMatrix own(1, 3);
  own << static_cast<double>(rows), static_cast<double>((weights_.array() > 0).count()), weights_.sum();
  const RowMatrix all = stack(own);
  total_rows_ = static_cast<Index>(all.col(0).sum());
  live_rows_ = static_cast<Index>(all.col(1).sum());
  first_row_ = static_cast<Index>(all.col(0).head(cluster_ ? cluster_->rank() : 0).sum());
  first_live_row_ = static_cast<Index>(all.col(1).head(cluster_ ? cluster_->rank() : 0).sum());
  total_weight_ = all.col(2).sum();
  if (total_rows_ == 0) throw DataError("x has no rows; at least 1 is needed");
  if (live_rows_ == 0) throw DataError("every sample_weight is zero; at least one must be positive");
  pilot_ = draw(kPilotRows, Stream::pilot);
}

Sample Sample::reweighted(const Vector& weights) const {
  Sample other(rows(), weights, seed_, cluster_);
  other.groups_ = groups_;
  other.times_ = times_;
  return other;
}

Sample Sample::subset(const RowList& rows) const {
  Sample part(std::ssize(rows), Vector(weights_(rows)), seed_, cluster_);
  if (groups_) part.groups_ = std::make_shared<const Vector>((*groups_)(rows));
  if (times_) part.times_ = std::make_shared<const Vector>((*times_)(rows));
  return part;
}

Sample Sample::gathered(const RowList& rows) const {
  const Vector weights = gather(weights_, rows);
  Sample whole(weights.size(), weights, seed_);
  if (groups_) whole.groups_ = std::make_shared<const Vector>(gather(*groups_, rows));
  if (times_) whole.times_ = std::make_shared<const Vector>(gather(*times_, rows));
  return whole;
}

Sample Sample::dependent(const std::optional<Vector>& groups, const std::optional<Vector>& times) && {
  groups_ = checked_labels(*this, groups, "groups");
  times_ = checked_labels(*this, times, "time");
  return std::move(*this);
}

Sample Sample::aged(std::optional<double> halflife) && {
  constexpr double kForgotten = 100;  // half-lives, after which a row is lost in the rounding
  if (!halflife) return std::move(*this);
  const Vector later = times_ ? ranks(-*times_) : Vector();
  for (Index row = 0; row < rows(); ++row) {
    const double age =
        (times_ ? later(row) : static_cast<double>(total_rows_ - 1 - first_row_ - row)) / *halflife;
    weights_(row) *= age < kForgotten ? std::exp2(-age) : 0;
  }
  return reweighted(weights_);
}

double Sample::count() const { return std::max(total_weight_, static_cast<double>(live_rows_)); }

Sample Sample::without_light_rows() const {
  const double lightest = 0x1p-12 * std::min(largest_size(weights_), 1.0);
  return reweighted((weights_.array() >= lightest).select(weights_, 0.0));
}

Vector Sample::ranks(const Values& values) const {
  Vector sorted = gather(values, live());
  std::sort(sorted.begin(), sorted.end());
  return values.unaryExpr([&](double value) {
    return static_cast<double>(std::lower_bound(sorted.begin(), sorted.end(), value) - sorted.begin());
  });
}

void Sample::sum(Matrix& values) const {
  if (cluster_) cluster_->sum({values.data(), static_cast<std::size_t>(values.size())});
}

double Sample::sum(double value) const {
  if (cluster_) cluster_->sum({&value, 1});
  return value;
}

double Sample::least(double value) const { return stack(RowMatrix::Constant(1, 1, value)).minCoeff(); }

double Sample::largest_size(const Values& values) const {
  return stack(RowMatrix::Constant(1, 1, values.lpNorm<Eigen::Infinity>())).maxCoeff();
}

Index Sample::count_before(Index count) const {
  const RowMatrix counts = stack(RowMatrix::Constant(1, 1, static_cast<double>(count)));
  return static_cast<Index>(counts.topRows(cluster_ ? cluster_->rank() : 0).sum());
}

double Sample::shared_memory() const { return least(Context::memory()); }

double Sample::mean(const Values& values) const { return sum(weights_.dot(values)) / total_weight_; }

// One row from each of `size` equal runs of the live rows, picked by a hash of the run's number.
RowList Sample::draw(Index size, Stream stream) const {
  size = std::min(size, live_rows_);
  const std::uint64_t key = keyed_bits(seed_, static_cast<std::uint64_t>(stream));
  const auto start = [&](Index run) { return run * (live_rows_ / size) + run * (live_rows_ % size) / size; };
  RowList drawn;
  Index row = -1;
  Index position = first_live_row_ - 1;  // of `row` among all live rows
  for (Index run = 0; run < size; ++run) {
    const auto length = static_cast<std::uint64_t>(start(run + 1) - start(run));
    const Index wanted = start(run) + static_cast<Index>(keyed_bits(key, run) % length);
    if (wanted < first_live_row_) continue;
    while (position < wanted && ++row < rows()) position += weights_(row) > 0 ? 1 : 0;
    if (position < wanted) break;
    drawn.push_back(row);
  }
  return drawn;
}

RowMatrix Sample::stack(RowMatrix local) const {
  if (!cluster_) return local;
  if (local.cols() == 0) {
    return RowMatrix::Zero(static_cast<Index>(sum(static_cast<double>(local.rows()))), 0);
  }
  const std::vector<double> all = cluster_->gather({local.data(), static_cast<std::size_t>(local.size())});
  return Eigen::Map<const RowMatrix>(all.data(), std::ssize(all) / local.cols(), local.cols());
}

Matrix Sample::gather(const Columns& values, const RowList& rows) const {
  return cluster_ ? Matrix(stack(take(values, rows))) : take(values, rows);
}

RowList rows_with_weight(const Vector& weights) {
  RowList rows;
  for (Index row = 0; row < weights.size(); ++row) {
    if (weights(row) > 0) rows.push_back(row);
  }
  return rows;
}

Vector end_to_end(const Vector& first, const Vector& second) {
  Vector both(first.size() + second.size());
  both << first, second;
  return both;
}

Matrix take(const Columns& values, const RowList& rows) {
  Matrix taken(std::ssize(rows), values.cols());
  // Scattered rows of a tall matrix miss the cache at every entry, which is worth sharing out.
  parallel_ranges(taken.cols(), std::max<Index>(16384 / (taken.rows() + 1), 1), [&](Range r) {
    for (Index j = r.begin; j < r.begin + r.size; ++j) {
      for (Index i = 0; i < taken.rows(); ++i) taken(i, j) = values(rows[i], j);
    }
  });
  return taken;
}

}  // namespace gramian::detail
