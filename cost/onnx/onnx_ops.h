// The shapes and costs of ONNX's ops, and of ONNX Runtime's common additions.

#ifndef FLOPSIGHT_COST_ONNX_ONNX_OPS_H_
#define FLOPSIGHT_COST_ONNX_ONNX_OPS_H_

#include "cost/inference/dialect.h"

namespace flopsight {

// Types have no domain, except where two domains use one name:
// "com.microsoft.Attention".
const Dialect& OnnxDialect();

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_ONNX_ONNX_OPS_H_
