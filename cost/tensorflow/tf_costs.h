// The cost of TensorFlow ops.

#ifndef FLOPSIGHT_COST_TENSORFLOW_TF_COSTS_H_
#define FLOPSIGHT_COST_TENSORFLOW_TF_COSTS_H_

#include <optional>

#include "absl/strings/string_view.h"
#include "cost/cost.h"
#include "cost/shape.h"

namespace flopsight {

OpRole RoleOfTfOp(absl::string_view type);

// The cost of `op`, whose type is TensorFlow's. Convolutions, pooling and
// reductions need its outputs, and matmuls its transposes; tf_inference.h works
// them out where a capture does not record them.
Cost TfOpCost(const OpSignature& op, Counting counting);

// Whether the op works on each element of its operands, broadcast.
bool IsElementwiseTfOp(absl::string_view type);

// Which tensors of a convolution op are the forward convolution's input, filter
// and output. Each is an operand's index, or kResult.
struct TfConvolutionRoles {
  static constexpr int kResult = -1;
  int input;
  int filter;
  int output;
  bool depthwise;
};
std::optional<TfConvolutionRoles> ConvolutionRolesOf(absl::string_view type);

// The type without the prefixes of oneDNN's rewrites: "_MklNativeConv2D" is
// "Conv2D".
absl::string_view PlainTfType(absl::string_view type);

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_TENSORFLOW_TF_COSTS_H_
