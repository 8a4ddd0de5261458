// Finds the gross rows, which no weighting can be trusted with. Results are 1 for a row to keep, else 0.
#pragma once

#include "gramian/report.hpp"
#include "projection/coordinates.hpp"

namespace gramian::detail {

// With fewer rows nothing can be said about tails, and the classical answer stands.
inline constexpr double kFewestRobustRows = 10;
// How many directions are examined beyond those wanted.
inline constexpr Index kSpareDirections = 10;

// Drops the few rows beyond a tenfold gap in the distance from the centre; more, if `contamination` allows
// or the gap is too wide for them to be a group of sound rows.
[[nodiscard]] Vector rows_before_gap(const Coordinates& z, double contamination, bool centred);

// Then drops, up to that share in all, the rows that could disturb the `components` leading directions.
[[nodiscard]] Vector trim_rows(const Coordinates& z, Vector kept, double contamination, Index components,
                               bool centred);

// Both steps for a whole matrix, where small columns matter as much as large ones.
[[nodiscard]] Vector screen_columns(const Coordinates& z, double contamination, bool centred);

// Enters "rows_set_aside", and warns if the user did not expect any.
void report_screen(Report& report, const Sample& sample, const Vector& kept, bool expected);

// Whether a few rows, each with over 1/40 of the energy, hold half of it together.
[[nodiscard]] bool is_dominated(const Sample& sample, const Vector& energies, const Vector& weights);

}  // namespace gramian::detail
