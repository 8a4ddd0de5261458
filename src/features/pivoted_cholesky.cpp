#include "features/pivoted_cholesky.hpp"

#include <algorithm>
#include <numeric>

#include "core/allocate.hpp"
#include "core/quantile.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {

using linalg::Op;

// A block of pivots that leaves this share of the loss has hardly changed the candidates' chances.
constexpr double kFlatSpectrum = 0.9;

PivotedCholesky::PivotedCholesky(const Pool& pool, const Plan& plan, std::uint64_t seed)
    : pool_(pool),
      plan_(plan),
      random_(seed, static_cast<std::uint64_t>(Stream::pivots)),
      factor_(allocate(pool.size(), plan.largest_rank)),
      // Pivots in a blind order magnify rounding errors, so they must stop sooner.
      floor_(plan.sampler == Sampler::uniform ? 1e-9 : 1e-13) {
  const Vector energy = pool.diagonal();
  per_energy_ = (energy.array() > 1e-300).select(energy.cwiseInverse(), 0.0);
  unexplained_ = (per_energy_.array() > 0).cast<double>();
  if (plan.sampler == Sampler::uniform) remaining_ = random_.permutation(plan.candidates);
}

Range PivotedCholesky::validation_rows() const {
  return plan_.candidates < pool_.size() ? Range{plan_.candidates, pool_.size() - plan_.candidates}
                                         : Range{0, pool_.size()};
}

// The members' weights over their total, but 0 for those that contamination excuses.
Vector PivotedCholesky::counted_weights(Range members) const {
  const auto shares = unexplained_.segment(members.begin, members.size);
  Vector weights = pool_.weights().segment(members.begin, members.size);
  weights /= weights.sum();
  if (plan_.contamination == 0) return weights;
  const double limit = quantile(shares, weights, 1 - plan_.contamination);
  return (shares.array() <= limit).select(weights, 0.0);
}

double PivotedCholesky::counted_mean(const Vector& shares, Range members) const {
  return counted_weights(members).dot(shares.segment(members.begin, members.size));
}

// Large blocks are fastest, but what the last one adds beyond `tol` is wasted. The decay slows as the rank
// grows, so a quarter more is taken than it foretells.
Index PivotedCholesky::block_size(double tol) const {
  const double usual = std::clamp(static_cast<double>(rank()) / 2, 48.0, 144.0);
  const double needed = tol > 0 && decay_ > 0 ? 1.25 * std::log(lost() / tol) / decay_ + 12 : usual;
  return static_cast<Index>(std::clamp(needed, 16.0, usual));
}

RowList PivotedCholesky::propose(Index count) {
  RowList proposed;
  if (plan_.sampler == Sampler::uniform) {
    for (; std::ssize(proposed) < count && !remaining_.empty(); remaining_.pop_back()) {
      if (unexplained_(remaining_.back()) > floor_) proposed.push_back(remaining_.back());
    }
    return proposed;
  }
  const auto shares = unexplained_.head(plan_.candidates);
  const auto weights = pool_.weights().head(plan_.candidates);
  // Far outliers stay unexplained for ever. The cap leaves them no likelier than the hardest ordinary row.
  const double cap =
      plan_.contamination > 0 ? std::max(quantile(shares, weights, 1 - plan_.contamination), floor_) : 1;
  Vector cumulative = (shares.array() > floor_).select(shares.cwiseMin(cap).cwiseProduct(weights), 0.0);
  std::partial_sum(cumulative.begin(), cumulative.end(), cumulative.begin());
  const double total = cumulative(cumulative.size() - 1);
  for (Index i = 0; i < count && total > 0; ++i) {
    proposed.push_back(std::lower_bound(cumulative.begin(), cumulative.end(), random_.uniform() * total) -
                       cumulative.begin());
  }
  return proposed;
}

// These members' rows of the factor so far.
Matrix PivotedCholesky::factor_rows(const RowList& members) const {
  if (!is_lazy_) return take(factor_.leftCols(rank()), members);
  const Pool listed = pool_.subset(members);
  const Pool landmarks = pool_.subset(pivots_);
  const Matrix cholesky = take(factor_.leftCols(rank()), pivots_);
  Matrix rows(listed.size(), rank());
  parallel_ranges(listed.size(), 72, [&](Range r) {
    listed.tile(r, landmarks, {0, rank()}, rows.middleRows(r.begin, r.size));
    linalg::solve_lower_right(cholesky, rows.middleRows(r.begin, r.size));
  });
  return rows;
}

// A Cholesky factorisation of the proposals' residual matrix that passes over each with the chance by
// which the pivots before it have explained it.
PivotedCholesky::Block PivotedCholesky::accept(const RowList& proposed, Index most) {
  const Index count = std::ssize(proposed);
  const Matrix known = factor_rows(proposed);
  Matrix residual = pool_.subset(proposed).matrix();
  linalg::multiply_into(residual, known, Op::plain, known, Op::transposed, -1, 1);
  const Vector before = residual.diagonal();
  Vector drawn_by = before;
  if (is_lazy_) {
    drawn_by = unexplained_(proposed).cwiseQuotient(per_energy_(proposed));
    unexplained_(proposed) = before.cwiseProduct(per_energy_(proposed)).cwiseMax(0);
  }

  Matrix columns = Matrix::Zero(count, std::min(count, most));
  Vector left = before;
  Block block;
  RowList places;
  for (Index j = 0; j < count && std::ssize(places) < most; ++j) {
    const double chance = plan_.sampler == Sampler::pivoted ? random_.uniform() : 0;
    if (before(j) * per_energy_(proposed[j]) <= floor_) unexplained_(proposed[j]) = 0;
    if (left(j) * per_energy_(proposed[j]) <= floor_ || left(j) < chance * drawn_by(j)) continue;
    const Index at = std::ssize(places);
    auto column = columns.col(at).tail(count - j);
    const Vector own = columns.row(j).head(at);
    column = (residual.col(j).tail(count - j) - linalg::times(columns.block(j, 0, count - j, at), own)) /
             std::sqrt(left(j));
    left.tail(count - j) -= column.cwiseAbs2();
    places.push_back(j);
    block.pivots.push_back(proposed[j]);
  }
  block.known = take(known, places);
  block.cholesky = take(columns.leftCols(std::ssize(places)), places);
  return block;
}

void PivotedCholesky::for_updated_rows(const std::function<void(Range)>& visit) const {
  const Index first = is_lazy_ ? plan_.candidates : 0;
  parallel_ranges(pool_.size() - first, is_lazy_ ? 256 : 1024, [&](Range r) {
    visit({first + r.begin, r.size});
  });
}

void PivotedCholesky::add_columns(const Block& block) {
  const Pool landmarks = pool_.subset(block.pivots);
  const Index added = landmarks.size();
  for_updated_rows([&](Range r) {
    auto fresh = factor_.block(r.begin, rank(), r.size, added);
    pool_.tile(r, landmarks, {0, added}, fresh);
    linalg::multiply_into(fresh, factor_.block(r.begin, 0, r.size, rank()), Op::plain, block.known,
                          Op::transposed, -1, 1);
    linalg::solve_lower_right(block.cholesky, fresh);
  });
  if (!is_lazy_) return;
  factor_(block.pivots, Eigen::seqN(0, rank())) = block.known;
  factor_(block.pivots, Eigen::seqN(rank(), added)) = block.cholesky;
}

// The share of each member's energy that the first of the columns just added explain.
Vector PivotedCholesky::explained_by(Index columns) const {
  Vector explained = Vector::Zero(pool_.size());
  for_updated_rows([&](Range r) {
    for (Index j = 0; j < columns; ++j) {
      explained.segment(r.begin, r.size) += factor_.col(rank() + j).segment(r.begin, r.size).cwiseAbs2();
    }
  });
  return explained.cwiseProduct(per_energy_);
}

// How many of the columns just added are needed to meet `tol`.
Index PivotedCholesky::useful_columns(Index added, double tol) const {
  const Range members = validation_rows();
  const Vector weights =
      counted_weights(members).cwiseProduct(per_energy_.segment(members.begin, members.size));
  double left = lost();
  Index used = 0;
  while (used < added && (used == 0 || left > tol)) {
    left -= weights.dot(factor_.col(rank() + used++).segment(members.begin, members.size).cwiseAbs2());
  }
  return used;
}

bool PivotedCholesky::grow(double tol) {
  const Index left = plan_.largest_rank - rank();
  const Index count = block_size(tol);
  const RowList proposed =
      left > 0 ? propose(plan_.sampler == Sampler::uniform ? std::min(count, left) : count) : RowList();
  if (proposed.empty()) return false;
  const Block block = accept(proposed, left);
  Index added = std::ssize(block.pivots);
  if (added == 0) return true;

  add_columns(block);
  Vector explained = explained_by(added);
  const double before = lost();
  if (tol > 0 && before - counted_mean(explained, validation_rows()) < tol) {
    added = useful_columns(added, tol);
    explained = explained_by(added);
  }

  unexplained_ -= explained;
  const double overshoot = -unexplained_.minCoeff();
  if (!(overshoot < 0.01)) refuse_indefinite_kernel();
  // A kernel that is itself inexact shows its noise by explaining more than there is.
  floor_ = std::max({floor_, 2e-16 * static_cast<double>(rank()), 4 * overshoot});
  unexplained_ = unexplained_.cwiseMax(0);
  for (Index j = 0; j < added; ++j) {
    pivots_.push_back(block.pivots[j]);
    unexplained_(block.pivots[j]) = 0;
  }
  decay_ = std::log(before / lost()) / static_cast<double>(added);
  is_lazy_ = is_lazy_ || (plan_.may_be_lazy && lost() > kFlatSpectrum * before);
  return true;
}

FeatureMap PivotedCholesky::map() const {
  FeatureMap map = pool_.subset(pivots_).as_landmarks();
  map.cholesky = take(factor_.leftCols(rank()), pivots_).triangularView<Eigen::Lower>();
  return map;
}

Matrix PivotedCholesky::take_coordinates() {
  factor_.conservativeResize(Eigen::NoChange, rank());
  return std::move(factor_);
}

}  // namespace gramian::detail
