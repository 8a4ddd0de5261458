// What the columns are, once every process has read its rows.
#pragma once

#include "cli/job.hpp"
#include "cli/table/batch.hpp"

namespace gramian::cli {

struct Settling {
  TableUse use;
  bool are_chosen;                   // by the user, so that no numbers are taken for ids
  std::optional<Index> time_column;  // of the schema
};

// Gives the schema its levels and leaves out its ids, and recodes the batch's cells to suit. Neither the
// order of the rows nor their division between processes matters.
void settle_columns(Schema& schema, RowMatrix& cells, const FirstLook& look, const Batch& batch,
                    const Settling& how, const Job& job);

// The same for the batch's times, if they are no feature and were collected as text.
void settle_times(Vector& times, const Batch& batch, TableUse use, const Job& job);

// In the order of their values if all are numbers, and else of the alphabet.
[[nodiscard]] Labels settle_classes(const Batch& batch, const Job& job);

}  // namespace gramian::cli
