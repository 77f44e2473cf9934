// The shapes of TensorFlow's ops, joined to their costs.

#ifndef FLOPSIGHT_COST_TENSORFLOW_TF_DIALECT_H_
#define FLOPSIGHT_COST_TENSORFLOW_TF_DIALECT_H_

#include <cstddef>

#include "absl/strings/string_view.h"
#include "cost/inference/dialect.h"

namespace flopsight {

const Dialect& TensorFlowDialect();

// The index of an op's output that a function's body names, as "backprop" in
// "loss:backprop:0".
size_t TfOutputIndex(absl::string_view type, absl::string_view output);

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_TENSORFLOW_TF_DIALECT_H_
