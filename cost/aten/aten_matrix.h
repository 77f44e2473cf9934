// PyTorch's matmuls, convolutions and recurrent layers. Each function is the
// rule for the ops that aten_costs.cc lists beside it, and also gives `op` its
// result if the trace does not.

#ifndef FLOPSIGHT_COST_ATEN_ATEN_MATRIX_H_
#define FLOPSIGHT_COST_ATEN_ATEN_MATRIX_H_

#include "cost/cost.h"
#include "cost/shape.h"

namespace flopsight {

// The product of operands 0 and 1; of 1 and 2, added to operand 0.
Cost AtenProduct(OpSignature& op, Counting counting);
Cost AtenAddProduct(OpSignature& op, Counting counting);
// With a weight of [outputs, inputs], which may be packed.
Cost AtenLinear(OpSignature& op, Counting counting);
Cost AtenScaledProduct(OpSignature& op, Counting counting);
Cost AtenGroupedProduct(OpSignature& op, Counting counting);

Cost AtenConvolution(OpSignature& op, Counting counting);
Cost AtenConvolutionBackward(OpSignature& op, Counting counting);
// Before 2022 each gradient was an op of its own.
Cost AtenOldConvolutionGradient(OpSignature& op, Counting counting);

Cost AtenRecurrentStack(OpSignature& op, Counting counting);
Cost AtenRecurrentLayer(OpSignature& op, Counting counting);

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_ATEN_ATEN_MATRIX_H_
