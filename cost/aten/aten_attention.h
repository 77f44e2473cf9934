// PyTorch's fused attention ops, and those of the flash_attn package.

#ifndef FLOPSIGHT_COST_ATEN_ATEN_ATTENTION_H_
#define FLOPSIGHT_COST_ATEN_ATEN_ATTENTION_H_

#include "absl/strings/string_view.h"
#include "cost/cost.h"
#include "cost/shape.h"

namespace flopsight {

bool IsAttentionOp(absl::string_view name);
Cost AtenAttentionCost(const OpSignature& op, Counting counting);

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_ATEN_ATEN_ATTENTION_H_
