// The cost of PyTorch's ops.
//
// An op's arguments keep their positions in `inputs`. The value of a scalar or
// list argument, where the trace records it, is the attribute "arg<position>".

#ifndef FLOPSIGHT_COST_ATEN_ATEN_COSTS_H_
#define FLOPSIGHT_COST_ATEN_ATEN_COSTS_H_

#include "absl/strings/string_view.h"
#include "cost/cost.h"
#include "cost/shape.h"

namespace flopsight {

// Whether there is a rule for an op such as "aten::addmm". There is none for
// ops that only call others, like "aten::linear": the work is charged once, to
// the outermost op that has a rule.
bool HasAtenRule(absl::string_view name);

// Whether an op only makes a view or an empty tensor, whatever its shapes.
bool IsAtenView(absl::string_view name);

// `op.type` is the op's name.
Cost AtenOpCost(const OpSignature& op, Counting counting);

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_ATEN_ATEN_COSTS_H_
