#include "gram/polarization.hpp"

#include <algorithm>
#include <cmath>

#include "gram/root_search.hpp"
#include "gram/single_columns.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

// The energy of w_first + sign w_second; sign 0 gives that of a column.
struct Direction {
  Index first;
  Index second;
  double sign;
};

// Runs many root searches over the same columns, as many at a time as the memory holds.
class EnergySearches {
 public:
  EnergySearches(const Coordinates& w, const Matrix& empirical, const Confidence& confidence, bool has_pairs)
      : w_(w), empirical_(empirical), weights_(confidence.weights) {
    const Sample& sample = w.sample();
    const double total = sample.sum(weights_.sum());
    const double live = sample.sum(static_cast<double>((weights_.array() > 0).count()));
    setting_ = {total, std::max(total, live), confidence.epsilon,
                live <= 400 || confidence.least_sharpness > 0, confidence.least_sharpness};
    weighted_ = !sample.everywhere(weights_.isOnes(0));
    // Whoever holds all its rows finishes each search at once; others keep a tail for each between blocks.
    in_place_ = w.is_stored() && sample.cluster() == nullptr;
    batch_size_ = static_cast<Index>(std::clamp(sample.shared_memory() / 32768, 64.0, 32768.0));
    measure_columns();
    if (has_pairs && in_place_ && !weighted_ && confidence.least_sharpness == 0) {
      single_ = SingleColumns::of(w, empirical);
    }
  }

  Vector run(const std::vector<Direction>& directions) const {
    Vector roots(std::ssize(directions));
    const auto solve = [&](Range r) {
      Context::report(static_cast<double>(r.begin) / static_cast<double>(roots.size()));
      std::vector<Task> tasks;
      tasks.reserve(r.size);
      for (Index i = r.begin; i < r.begin + r.size; ++i) {
        tasks.push_back({directions[i], start(directions[i]), {}});
      }
      in_place_ ? solve_in_place(tasks) : solve_by_sweeps(tasks);
      for (Index i = 0; i < r.size; ++i) roots(r.begin + i) = tasks[i].search.root();
    };
    if (in_place_) {
      parallel_ranges(roots.size(), std::clamp<Index>(roots.size() / 16, 1, 128), solve);
      return roots;
    }
    for (Index at = 0; at < roots.size(); at += batch_size_) {
      solve({at, std::min(batch_size_, roots.size() - at)});
    }
    return roots;
  }

 private:
  struct Task {
    Direction direction;
    RootSearch search;
    simd::SquareSummary summary;
  };

  // The standard deviation of each column's squares, relative to their mean so that nothing overflows.
  void measure_columns() {
    const Matrix sums = w_.sum_blocks(w_.rank(), 1, [&](Range r, const Columns& z, Matrix& total) {
      for (Index j = 0; j < z.cols(); ++j) {
        if (empirical_(j, j) < 1e-300) continue;
        const auto squares = (z.col(j).array().square() * (1 / empirical_(j, j)) - 1).square();
        const double sum = (weights_.segment(r.begin, r.size).array() * squares).sum();
        total(j) += std::isfinite(sum) ? sum : 1e200;
      }
    });
    deviations_ = (sums / setting_.total_weight).cwiseSqrt().cwiseProduct(empirical_.diagonal().cwiseAbs());
  }

  // The guessed deviation is that of independent columns.
  [[nodiscard]] RootSearch start(const Direction& d) const {
    const double a = std::abs(empirical_(d.first, d.first));
    if (d.sign == 0) return {setting_, a, deviations_(d.first)};
    const double b = std::abs(empirical_(d.second, d.second));
    return {setting_, a + b + 2 * d.sign * empirical_(d.first, d.second),
            std::hypot(deviations_(d.first), deviations_(d.second), 2 * std::sqrt(a) * std::sqrt(b))};
  }

  void scan(Task& task, Range range, const Columns& z) const {
    simd::summarize_squares(z.col(task.direction.first).data(), z.col(task.direction.second).data(),
                            task.direction.sign, weighted_ ? &weights_(range.begin) : nullptr, range.size,
                            task.search.window(), task.summary);
  }

  static void advance(Task& task) {
    task.search.advance(task.summary);
    task.summary = {};
  }

  // The two directions of a pair are neighbours.
  void start_in_single_precision(std::span<Task> tasks) const {
    for (std::size_t k = 0; k + 1 < tasks.size(); ++k) {
      Task& sum = tasks[k];
      Task& difference = tasks[k + 1];
      if (sum.direction.sign <= 0 || sum.search.done() || difference.search.done() ||
          !single_->summarize(sum.direction.first, sum.direction.second, {sum.search.window(), sum.summary},
                              {difference.search.window(), difference.summary})) {
        continue;
      }
      advance(sum);
      advance(difference);
    }
  }

  // Neighbouring tasks share columns, so they take each stretch of rows together while it is in the cache.
  void solve_in_place(std::vector<Task>& tasks) const {
    if (single_) start_in_single_precision(tasks);
    Matrix unused;
    for (std::vector<Task*> pending = unfinished(tasks); !pending.empty(); pending = unfinished(tasks)) {
      for (Index at = 0; at < weights_.size(); at += 2048) {
        const Range range{at, std::min<Index>(2048, weights_.size() - at)};
        const Columns z = w_.block(range, unused);
        for (Task* task : pending) scan(*task, range, z);
      }
      for (Task* task : pending) advance(*task);
    }
  }

  void solve_by_sweeps(std::vector<Task>& tasks) const {
    const Index step =
        std::clamp<Index>(static_cast<Index>(Context::memory() / 128) / w_.rank(), 16, 16384) / 16 * 16;
    Matrix z;
    for (std::vector<Task*> pending = unfinished(tasks); !pending.empty(); pending = unfinished(tasks)) {
      for (Index at = 0; at < weights_.size(); at += step) {
        z.resize(std::min(step, weights_.size() - at), w_.rank());
        parallel_ranges(z.rows(), 512, [&](Range r) {
          Matrix scratch;
          z.middleRows(r.begin, r.size) = w_.block({at + r.begin, r.size}, scratch);
        });
        parallel_for(std::ssize(pending), [&](Index i) { scan(*pending[i], {at, z.rows()}, z); });
      }
      if (w_.sample().cluster() != nullptr) merge_across_processes(pending);
      parallel_for(std::ssize(pending), [&](Index i) { advance(*pending[i]); });
    }
  }

  // Sums add up, and tails are joined as rows of (task, square, weight).
  void merge_across_processes(const std::vector<Task*>& pending) const {
    Matrix sums(simd::SquareSummary::kSums, std::ssize(pending));
    std::vector<double> tails;
    for (Index i = 0; i < sums.cols(); ++i) {
      const simd::SquareSummary& own = pending[i]->summary;
      std::copy_n(own.sums, sums.rows(), sums.col(i).data());
      for (std::size_t j = 0; j < own.tail.size(); ++j) {
        tails.insert(tails.end(), {static_cast<double>(i), own.tail[j], weighted_ ? own.tail_weights[j] : 1});
      }
      pending[i]->summary = {};
    }
    w_.sample().sum(sums);
    for (Index i = 0; i < sums.cols(); ++i) {
      std::copy_n(sums.col(i).data(), sums.rows(), pending[i]->summary.sums);
    }
    tails = w_.sample().cluster()->gather(tails);
    for (std::size_t at = 0; at < tails.size(); at += 3) {
      simd::SquareSummary& summary = pending[static_cast<std::size_t>(tails[at])]->summary;
      summary.tail.push_back(tails[at + 1]);
      if (weighted_) summary.tail_weights.push_back(tails[at + 2]);
    }
  }

  static std::vector<Task*> unfinished(std::span<Task> tasks) {
    std::vector<Task*> pending;
    for (Task& task : tasks) {
      if (!task.search.done()) pending.push_back(&task);
    }
    return pending;
  }

  const Coordinates& w_;
  const Matrix& empirical_;
  const Vector& weights_;
  SearchSetting setting_{};
  bool weighted_;
  bool in_place_;
  Index batch_size_;
  Vector deviations_;
  std::unique_ptr<const SingleColumns> single_;
};

// Every i >= j, in squares of 8 x 8 so that a run of 128 searches reads only 16 columns.
std::vector<Direction> all_pairs(Index size) {
  std::vector<Direction> directions;
  for (Index top = 0; top < size; top += 8) {
    for (Index left = 0; left <= top; left += 8) {
      for (Index i = top; i < std::min(top + 8, size); ++i) {
        for (Index j = left; j < std::min(left + 8, i); ++j) {
          directions.insert(directions.end(), {{i, j, 1}, {i, j, -1}});
        }
        if (left == top) directions.push_back({i, i, 0});
      }
    }
  }
  return directions;
}

}  // namespace

Matrix polarize(const Coordinates& w, const Matrix& empirical, const Confidence& confidence) {
  const std::vector<Direction> directions = all_pairs(w.rank());
  const Vector roots = EnergySearches(w, empirical, confidence, true).run(directions);
  Matrix polarized = Matrix::Zero(w.rank(), w.rank());
  for (Index i = 0; i < roots.size(); ++i) {
    const Direction& d = directions[i];
    polarized(d.first, d.second) += d.sign == 0 ? roots(i) : d.sign * roots(i) / 4;
  }
  linalg::mirror_lower(polarized);
  return polarized;
}

Vector column_energies(const Coordinates& w, const Vector& empirical, const Confidence& confidence) {
  std::vector<Direction> directions;
  for (Index j = 0; j < w.rank(); ++j) directions.push_back({j, j, 0});
  const Matrix diagonal = empirical.asDiagonal();
  return EnergySearches(w, diagonal, confidence, false).run(directions);
}

Spectrum catoni_spectrum(const Coordinates& z, const Vector& centre, const Matrix& empirical, int updates,
                         const Confidence& confidence) {
  Spectrum spectrum = linalg::symmetric_eigen(empirical);
  for (int update = 0; update < updates && z.rank() > 0; ++update) {
    Context::begin_stage(fmt::format("robust update {} of {}", update + 1, updates));
    const Matrix& basis = spectrum.vectors;
    const Matrix rotated = update == 0 ? spectrum.values.asDiagonal()
                                       : linalg::transpose_times(basis, linalg::times(empirical, basis));
    const Spectrum inner = linalg::symmetric_eigen(polarize(z.rebased(centre, basis), rotated, confidence));
    spectrum = {inner.values, linalg::times(basis, inner.vectors)};
  }
  spectrum.values = spectrum.values.cwiseMax(0);
  return spectrum;
}

}  // namespace gramian::detail
