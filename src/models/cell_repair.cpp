#include "core/context.hpp"
#include "features/inputs.hpp"
#include "models/states.hpp"
#include "options/validate.hpp"
#include "plan/stages.hpp"

namespace gramian {

CellRepair fit_cell_repair(const AnyRows& x, const CellOptions& options) {
  using namespace detail;
  const Context context(options.resources);
  validate(options);
  refuse_wide_sparse(x, "the cell stage", "their zeros and their values are all real");
  Diagnostics diagnostics;
  const bool repairs = repairs_cells(Method::automatic, options.contamination);
  const Inputs inputs = prepare_inputs(x, column_part(options, Scale::none), diagnostics,
                                       {.repairs_cells = repairs, .cell_estimator = options.estimator});
  if (repairs && !inputs.base.repairs_cells) {
    diagnostics.warn(Warning::Kind::data,
                     "no cell can be told to be wild, since there are fewer than 20 different rows, or one "
                     "column, or little but zeros");
  }
  diagnostics.kernel.reset();
  diagnostics.scale.reset();
  diagnostics.stages.contamination = options.contamination;
  return model_from<CellRepair>({inputs.base, render(diagnostics)});
}

Matrix CellRepair::transform(const AnyRows& x, const Resources& resources) const {
  const detail::Context context(resources);
  return state_->map.apply(x);
}

RowMatrix CellRepair::cell_weights(const AnyRows& x, const Resources& resources) const {
  const detail::Context context(resources);
  return state_->map.cell_weights(x);
}

Index CellRepair::n_columns() const { return state_->map.n_columns(); }
const Report& CellRepair::report() const { return state_->report; }

}  // namespace gramian
