// The cost of each HLO opcode.

#ifndef FLOPSIGHT_COST_HLO_OPCODE_COSTS_H_
#define FLOPSIGHT_COST_HLO_OPCODE_COSTS_H_

#include "absl/strings/string_view.h"
#include "cost/cost.h"
#include "cost/hlo/hlo_op.h"

namespace flopsight {

// Whether an opcode only names data, and so has neither FLOPs nor bytes.
bool IsBookkeeping(absl::string_view opcode);

// The cost of an instruction that is not a fusion, control flow or an async
// wrapper: those depend on the module (hlo_module.h).
Cost OpcodeCost(const HloOp& op);

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_HLO_OPCODE_COSTS_H_
