// The shape rules of TensorFlow's layers: the ops that have weights or windows.

#ifndef FLOPSIGHT_COST_TENSORFLOW_TF_LAYER_SHAPES_H_
#define FLOPSIGHT_COST_TENSORFLOW_TF_LAYER_SHAPES_H_

#include "cost/inference/op_call.h"

namespace flopsight {

namespace tf {

Values MatMul(OpCall& call);
Values Convolution(OpCall& call);
// The gradients, whose result's shape is an operand or that of an operand.
Values ShapedByFirst(OpCall& call);
Values ShapedBySecond(OpCall& call);
Values Pool(OpCall& call);
Values Dilation(OpCall& call);
Values BiasAddGrad(OpCall& call);
Values BatchNorm(OpCall& call);
Values CrossEntropy(OpCall& call);
Values Resize(OpCall& call);
Values ResizeGrad(OpCall& call);
Values CropAndResize(OpCall& call);
Values ImagePatches(OpCall& call);
Values BlockRecurrent(OpCall& call);
Values CudnnRecurrent(OpCall& call);

}  // namespace tf

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_TENSORFLOW_TF_LAYER_SHAPES_H_
