#include "select/held_out_plan.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <set>

#include "core/checks.hpp"
#include "core/random.hpp"
#include "select/copies.hpp"

namespace gramian::detail {
namespace {

// In least weights. Counts of a few are the usual frequencies; a mean above this is more often an exposure.
constexpr double kSmallFrequency = 10;

constexpr Index kFoldsOfStretch = 3;  // with groups and times: a third of the groups are new in each stretch

bool are_copies(std::span<const Index> equal_in_x, const Columns& targets) {
  return targets.cols() == 0 || std::ranges::all_of(equal_in_x, [&](Index i) {
           return targets.row(i) == targets.row(equal_in_x.front());
         });
}

// The weight of one observation, if the weights count observations: they are whole multiples of the least,
// and either small, or those of a frequency table, which lists no row twice. Any other weight belongs to its
// row's one observation, in whatever unit it comes.
double observation_weight(const Vector& weights, const Copies& copies) {
  const double least = weights.minCoeff();
  const Eigen::ArrayXd multiples = weights / least;
  bool are_counts = ((multiples - multiples.round()).abs() <= 1e-9 * multiples).all();
  if (are_counts && multiples.mean() > kSmallFrequency && copies.targets().cols() > 0) {
    copies.for_each_cell([&](std::span<const Index> rows) {
      std::set<double> values;
      for (const Index i : rows) values.insert(copies.targets()(i, 0));
      are_counts = are_counts && values.size() == rows.size();
    });
  }
  return are_counts ? least : std::numeric_limits<double>::infinity();
}

// The first fold from this one on that has at least half its share of the rows, as batches in time order may
// not.
Index present_fold(const Sample& sample, const Eigen::ArrayXd& folds, Index first, Index count) {
  Matrix sizes = Vector::NullaryExpr(
      count, [&](Index k) { return static_cast<double>((folds == static_cast<double>(k)).count()); });
  sample.sum(sizes);
  while (2 * sizes(first % count) < sizes.mean()) ++first;
  return first % count;
}

}  // namespace

GroupNumbers GroupNumbers::of(const Sample& sample) {
  std::map<double, double> firsts;
  for (const double id : Vector(sample.gather(*sample.groups(), sample.live()))) {
    firsts.try_emplace(id, static_cast<double>(firsts.size()));
  }
  GroupNumbers found{Vector(std::ssize(firsts)), Vector(std::ssize(firsts))};
  for (Index k = 0; const auto& [id, number] : firsts) {
    found.ids(k) = id;
    found.numbers(k++) = number;
  }
  return found;
}

Vector GroupNumbers::operator()(const Values& groups) const {
  return groups.unaryExpr([&](double id) {
    const Index k = std::lower_bound(ids.begin(), ids.end(), id) - ids.begin();
    return k < ids.size() && ids(k) == id ? numbers(k) : -1;
  });
}

const HeldOutPlan::Grouping& HeldOutPlan::grouping() const {
  if (grouping_) return *grouping_;
  const auto copies = Copies::find(x_, y_, sample_);
  Grouping& found = grouping_.emplace(Grouping{});
  if (!copies) return found;
  found.has_made_rows = copies->has_made_rows();
  const RowList live = sample_.live();
  const Vector weights = sample_.gather(sample_.weights(), live);
  const double unit = observation_weight(weights, *copies);
  RowList& numbers = found.observations;  // at first, the position of each row's first copy
  copies->for_each_cell([&](std::span<const Index> rows) {
    if (rows.size() == 1) return;
    if (numbers.empty()) {
      numbers.resize(weights.size());
      std::iota(numbers.begin(), numbers.end(), 0);
      found.leaving_weights = sample_.weights().replicate(1, std::max<Index>(y_.cols(), 1));
    }
    double total = 0;
    for (const Index i : rows) total += weights(i);
    if (are_copies(rows, copies->targets())) {
      for (const Index i : rows) numbers[i] = rows.front();
    }
    for (Index t = 0; t < found.leaving_weights.cols(); ++t) {
      const bool together = y_.cols() == 0 || are_copies(rows, copies->targets().col(t));
      for (const Index i : rows) {
        const Index own = i - sample_.first_live_row();
        if (own < 0 || own >= std::ssize(live)) continue;
        found.leaving_weights(live[own], t) = together ? total : std::min(weights(i), unit);
      }
    }
  });
  for (Index i = 0, next = 0; i < std::ssize(numbers); ++i) {
    numbers[i] = numbers[i] == i ? next++ : numbers[numbers[i]];
  }
  return found;
}

Matrix HeldOutPlan::leaving_weights() const {
  if (!grouping().observations.empty()) return grouping().leaving_weights;
  return sample_.weights().replicate(1, std::max<Index>(y_.cols(), 1));
}

Index HeldOutPlan::observation_of(Index live_position) const {
  return grouping().observations.empty() ? live_position : grouping().observations[live_position];
}

RowList HeldOutPlan::originals() const {
  if (grouping().has_made_rows) return {};
  RowList firsts;
  RowList found;
  for (const Index number : grouping().observations) {
    if (number == std::ssize(firsts)) firsts.push_back(std::ssize(found));
    found.push_back(firsts[number]);
  }
  return found;
}

Index HeldOutPlan::observation_count() const {
  return grouping().observations.empty() ? sample_.live_rows()
                                         : std::ranges::max(grouping().observations) + 1;
}

Vector HeldOutPlan::stretches(Index count) const {
  const auto n = static_cast<double>(sample_.live_rows());
  const Vector ranks = sample_.ranks(*sample_.times());
  // By the middle of each tie, so that a common time cannot take the later ones into its stretch.
  const Vector middles = (ranks.array() + n - sample_.ranks(-*sample_.times()).array()) / 2;
  return (sample_.weights().array() > 0)
      .select((middles.array() * static_cast<double>(count) / n).floor(), -1.0);
}

Vector HeldOutPlan::folds(Index count) const {
  const Vector* groups = sample_.groups();
  if (groups == nullptr && sample_.times() != nullptr) return stretches(count);
  if (groups == nullptr) static_cast<void>(grouping());  // even on a process without rows
  const Vector group_numbers = groups != nullptr ? GroupNumbers::of(sample_)(*groups) : Vector();
  const bool has_runs = groups == nullptr && order_ == FoldOrder::consecutive;
  Vector numbers = Vector::Constant(sample_.rows(), -1);
  const std::uint64_t key = keyed_bits(sample_.seed(), static_cast<std::uint64_t>(Stream::folds));
  for (Index position = sample_.first_live_row(); const Index row : rows_with_weight(sample_.weights())) {
    const Index number =
        groups != nullptr ? static_cast<Index>(group_numbers(row)) : observation_of(position);
    const auto turn = static_cast<Index>(keyed_bits(key, number / count) % static_cast<std::uint64_t>(count));
    numbers(row) =
        static_cast<double>(has_runs ? position * count / sample_.live_rows() : (number + turn) % count);
    ++position;
  }
  return numbers;
}

std::vector<Split> HeldOutPlan::fold_splits(Index count) const { return splits_by(count, true, false); }

std::vector<Split> HeldOutPlan::splits(Index count) const {
  return splits_by(count, sample_.times() == nullptr || sample_.groups() != nullptr,
                   sample_.times() != nullptr);
}

std::vector<Split> HeldOutPlan::splits_by(Index count, bool by_folds, bool by_origins) const {
  const Index n_folds = by_origins ? kFoldsOfStretch : count;
  const Eigen::ArrayXd fold = by_folds ? folds(n_folds) : Vector();
  const Eigen::ArrayXd stretch = by_origins ? stretches(2 * count) : Vector();
  const auto has_rows = [&](const Eigen::ArrayX<bool>& is_in) { return !sample_.everywhere(!is_in.any()); };
  std::vector<Split> all;
  for (Index k = count - 1; k >= 0; --k) {
    Split split{sample_.weights().array() > 0, sample_.weights().array() > 0};
    if (by_origins) {
      split.is_fitted = split.is_fitted && stretch < static_cast<double>(count + k);
      split.is_held = split.is_held && stretch == static_cast<double>(count + k);
    }
    if (by_folds) {
      const auto held = static_cast<double>(
          by_origins ? present_fold(sample_, split.is_held.select(fold, -1.0), k, n_folds) : k);
      split.is_fitted = split.is_fitted && fold != held;
      split.is_held = split.is_held && fold == held;
    }
    if (has_rows(split.is_fitted) && has_rows(split.is_held)) all.push_back(std::move(split));
  }
  return all;
}

std::vector<Split> HeldOutPlan::stretch_splits(const Values& order, Index count, Index runs) const {
  const Vector ranks = sample_.ranks(order);
  std::vector<Split> all(count);
  for (Split& each : all) {
    each.is_fitted = sample_.weights().array() > 0;
    each.is_held.setConstant(sample_.rows(), false);
  }
  for (const Index row : sample_.live()) {
    Split& split =
        all[(static_cast<Index>(ranks(row)) * count * runs / sample_.live_rows() + count / 2) % count];
    split.is_fitted(row) = false;
    split.is_held(row) = true;
  }
  std::erase_if(all, [&](const Split& each) {
    return sample_.everywhere(!each.is_held.any()) || sample_.everywhere(!each.is_fitted.any());
  });
  return all;
}

Index fold_count(const Sample& sample, std::optional<int> given) {
  check_option(
      given.value_or(0) <= sample.live_rows(), "folds", given.value_or(0),
      fmt::format("it needs at least {} rows, but n_samples = {}", given.value_or(0), sample.live_rows()));
  return std::min<Index>(given.value_or(5), sample.live_rows());
}

}  // namespace gramian::detail
