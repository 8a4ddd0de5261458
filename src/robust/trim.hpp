// Trims rows that are too many for how far out they lie, whether scattered or clustered.
//
// Whatever can disturb r components shows in a few more leading directions of the rows clipped in norm,
// so the search runs there. It starts from the least outlying bare majority, refits twice without the
// whole allowed share, then four times takes back the rows that the bulk's own tail explains. So clean
// data lose next to nothing, and eigenvalues need no correction.
#pragma once

#include "gramian/types.hpp"

namespace gramian::detail {

class Trimmer {
 public:
  struct Plan {
    double share;  // of the weight, at most
    Index components;
    bool centred;
  };

  // Learns from rows in memory; their weights count observations.
  Trimmer(const Matrix& z, const Vector& weights, Vector centre, const Plan& plan);

  // 1 for a row to keep, else 0: for those rows, and for any others.
  [[nodiscard]] const Vector& kept() const { return kept_; }
  [[nodiscard]] Vector kept_of(const Columns& z) const;

 private:
  // Rows in the leading directions, and what is left of each beyond them, in units of one direction.
  struct Reduced {
    Matrix leading;
    Vector rest;
  };
  // A Pareto tail through the 50% and 90% points of a score.
  struct Tail {
    double middle = 0;
    double upper = 0;
    double index = 0;

    void fit(const Vector& scores, const Vector& weights);
    [[nodiscard]] Vector chance(const Vector& scores) const;
  };

  [[nodiscard]] Reduced reduce(const Columns& z) const;
  [[nodiscard]] Vector outlyingness(const Reduced& rows, const Vector& squares, const Vector& weights,
                                    const Vector& variances) const;
  void refit(const Reduced& rows, const Vector& weights, bool forced);
  [[nodiscard]] Vector peak_ratio(const Vector& total, const Vector& peak) const;

  Plan plan_;
  Vector centre_;
  Matrix basis_;
  double ridge_ = 0;
  double rest_unit_ = 1;
  Vector mean_;
  Matrix whitening_;
  double usual_others_ = 1;
  Tail total_tail_;
  Tail peak_tail_;
  double cut_ = -1;  // rows with at most this chance are dropped
  Vector kept_;
};

}  // namespace gramian::detail
