// The cost of HLO custom calls, by target.

#ifndef FLOPSIGHT_COST_HLO_LIBRARY_CALLS_H_
#define FLOPSIGHT_COST_HLO_LIBRARY_CALLS_H_

#include "cost/cost.h"
#include "cost/hlo/hlo_op.h"

namespace flopsight {

// Unknown for a target that has no row in the table.
Cost LibraryCallCost(const HloOp& op);

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_HLO_LIBRARY_CALLS_H_
