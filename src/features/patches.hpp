// Features that are local. A tree divides the places of the kernel's inputs into patches. Each patch
// has a constant feature, and one for the kernel against each of its members; all are 0 outside it. So a row
// costs as many kernel values as its patch has members, however many points there are.
#pragma once

#include "core/context.hpp"
#include "data/kd_tree.hpp"
#include "kernel/places.hpp"

namespace gramian::detail {

// Its whole numbers are held as they travel between processes and into files.
struct Patches {
  Places places;
  KdTree tree;       // a leaf for each patch
  RowMatrix points;  // as the kernel sees them
  Vector members;    // rows of `points`, patch after patch
  Vector ends;       // of each patch's members
  // These follow from the rest, by survey(). The codes that the points have in each column of codes,
  // increasing; and for each patch, the bounds of the places of the points in it.
  std::vector<std::vector<double>> levels{};
  RowMatrix lowest{};
  RowMatrix highest{};
  Kernel kernel{};  // as survey() was given it

  // One patch, of all these points.
  [[nodiscard]] static Patches whole(RowMatrix points);

  void survey(const Kernel& of_points);

  [[nodiscard]] Index count() const { return ends.size(); }
  [[nodiscard]] Index feature_count() const { return members.size() + count(); }
  [[nodiscard]] Range members_of(Index patch) const;
  // Those of its members follow.
  [[nodiscard]] Index constant_feature(Index patch) const { return members_of(patch).begin + patch; }
  [[nodiscard]] RowMatrix points_at(Range of_members) const;
  [[nodiscard]] Index patch_of(const Rows& input) const;

  // The features of some inputs times a matrix, on the calling thread. A new level has no place, so
  // it gets the mean over patches of several others. A row far beyond its patch's points takes the patch of
  // the nearest point, since one wild value would choose a patch that has nothing else in common with it.
  [[nodiscard]] Matrix times(const Rows& inputs, const Matrix& coefficients) const;
};

}  // namespace gramian::detail
