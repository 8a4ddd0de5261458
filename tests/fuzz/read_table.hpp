// Reads bytes as the command would, and aborts if what comes out could not go into a fit.
#pragma once

#include <cstdlib>
#include <string>

#include "cli/table/batch.hpp"
#include "data/rows.hpp"
#include "gramian/error.hpp"

namespace gramian::fuzz {

inline void read_table(std::string bytes, const cli::TableFormat& format) {
  try {
    const auto table = cli::open_table(cli::Input::of_bytes("input", std::move(bytes)), format);
    const cli::Heading& heading = table->heading();
    if (heading.width() > 1000) return;  // slow, and no different
    cli::ColumnChoice choice{.id = {"1"}};
    if (heading.width() == 1) choice.id.clear();
    const cli::Roles roles = cli::choose_roles(heading, choice);
    const cli::FirstLook look = cli::first_look(heading, roles, choice, {});
    Schema schema = look.schema;
    if (const auto mapped = table->in_place(0, heading.width());
        mapped && !detail::to_dense(*mapped).allFinite()) {
      std::abort();
    }
    cli::Batch batch(look, {.drop_missing = true});
    batch.read(*table, roles);
    if (heading.is_sparse) {
      const AnyRows rows = batch.sparse().take(0, 100);
      if (rows.rows() != batch.size() || !detail::to_dense(rows).allFinite()) std::abort();
      return;
    }
    RowMatrix cells = batch.take_cells();
    for (Index j = 0; j < cells.cols(); ++j) {
      const cli::FeatureReader& reader = batch.readers()[j];
      if (reader.reading() == cli::Reading::known) continue;
      schema.columns[j] = tabular::column_of_text(schema.columns[j].name, reader.counts_in(cells.col(j)), {});
      reader.recode(cells.col(j), schema.columns[j]);
    }
    const RowMatrix x = schema.expand(cells);
    if (x.array().isInf().any() || x.rows() != batch.size() ||
        x.cols() != std::ssize(schema.feature_names())) {
      std::abort();
    }
    static_cast<void>(cli::match_roles(heading, {}, schema));
  } catch (const Error&) {
    return;  // a refusal is a right answer
  }
}

}  // namespace gramian::fuzz
